"""Read access to a published corpus."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from upath import UPath

from hero_data.corpus.directory import FORMAT_VERSION, MARKER_FILE, METADATA_FILE
from hero_data.corpus.format_1 import Format1Dataset
from hero_data.corpus.label_infos import parse_label_infos, resolve_label_infos
from hero_data.corpus.metadata import CorpusFile
from hero_data.corpus.schema import REJECT_SCHEMA, ROW_SCHEMA
from hero_data.errors import CorruptFileError, InputError
from hero_data.labels import HUMAN, SPLITS, LabelInfo
from hero_data.runtime.output_directory import recover_result
from hero_data.runtime.storage import Location, is_local, parse_stored, read_versioned_json, resolve_location


@dataclass(frozen=True)
class Corpus:
    directory: UPath
    metadata: dict[str, Any]  # corpus.json

    @property
    def fingerprint(self) -> str:
        return self.metadata["fingerprint"]

    @property
    def splits(self) -> list[str]:
        """The splits that have rows."""
        return [split for split in SPLITS if split in self.metadata["counts"]["rows"]]

    @property
    def is_verbatim(self) -> bool:
        """Whether the texts were imported without cleaning."""
        return self.metadata.get("imported", {}).get("verbatim", False)

    @property
    def is_format_1(self) -> bool:
        return self.metadata["format_version"] == 1

    @cached_property
    def labels(self) -> dict[str, LabelInfo]:
        """The declared classes, `human` first. Some may have no rows, such as the input of another class."""
        if "labels" in self.metadata:
            return parse_label_infos(self.metadata["labels"])
        return resolve_label_infos(self._list_counted_labels(), {})

    def rows(self, split: str | None = None) -> ds.Dataset:
        dataset = self._open_dataset(f"data/{split}/" if split else "data/", ROW_SCHEMA)
        if self.is_format_1:
            return Format1Dataset(list(dataset.get_fragments()), ROW_SCHEMA, dataset.format)
        return dataset

    def rejects(self) -> ds.Dataset:
        return self._open_dataset("rejects/", REJECT_SCHEMA)

    @cached_property
    def filtered_record_counts(self) -> Counter[str]:
        """The number of records that source filtering rejected, by reason."""
        table = self.rejects().to_table(columns=["reason"], filter=ds.field("source_id").is_null())
        reasons, counts = table["reason"].value_counts().flatten()
        return Counter(dict(zip(reasons.to_pylist(), counts.to_pylist(), strict=True)))

    def count_reject_reasons(self, label: str) -> Counter[str]:
        """Count the rejects of `label` by reason, without the filtered source records."""
        counts = Counter[str](self.metadata["counts"]["rejects"].get(label, {}))
        return counts - self.filtered_record_counts if label == HUMAN else counts

    def count_labels(self) -> list[tuple[str, int, int]]:
        """Return (label, row count, reject count) for each label, in the order of `labels`."""
        row_counts = sum(map(Counter, self.metadata["counts"]["rows"].values()), Counter[str]())
        labels = self._list_counted_labels()
        ordered = [label for label in self.labels | dict.fromkeys(labels) if label in labels]
        return [(label, row_counts[label], self.count_reject_reasons(label).total()) for label in ordered]

    def _list_counted_labels(self) -> list[str]:
        counts = self.metadata["counts"]
        return sorted(set(counts["rejects"]).union(*counts["rows"].values()))

    def _open_dataset(self, prefix: str, schema: pa.Schema) -> ds.Dataset:
        names = [shard["path"] for shard in self.metadata["shards"]]
        paths = [(self.directory / name).path for name in names if name.startswith(prefix)]
        filesystem = None if is_local(self.directory) else self.directory.fs
        try:
            return ds.dataset(paths, schema=schema, format="parquet", filesystem=filesystem)
        except FileNotFoundError as error:
            raise InputError(f"{error}: this shard is missing. Build the corpus again.") from error


def open_corpus(location: Location) -> Corpus:
    directory = resolve_location(location)
    path = directory / METADATA_FILE
    if not path.is_file():
        recover_result(directory)
    if not path.is_file():
        if (directory / MARKER_FILE).exists():
            raise InputError(f"{directory}: its build is incomplete. Run the build again to finish it.")
        raise InputError(f"{directory}: not a corpus, since it has no corpus.json.")
    try:
        metadata = read_versioned_json(path, FORMAT_VERSION)
        parse_stored(CorpusFile, metadata, path)
    except CorruptFileError as error:
        raise CorruptFileError(f"{error} Restore it, or build or import again with --overwrite.") from error
    return Corpus(directory, metadata)
