"""Verification of a corpus against its corpus.json."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from hero_data.corpus.format_1 import FORMAT_1_ROW_SCHEMA
from hero_data.corpus.queries import iter_batches
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.corpus.schema import REJECT_SCHEMA, ROW_SCHEMA, decode_spans, is_partial_extent
from hero_data.errors import HeroError
from hero_data.runtime.storage import Location, compute_checksum
from hero_data.text.spans import is_tiling

MAX_REPORTED_ERRORS = 10


def verify_corpus(location: Location) -> Corpus:
    """Raise `HeroError` for a wrong checksum, schema, count, span or label, or an article in two splits."""
    corpus = open_corpus(location)
    errors = list(_find_shard_errors(corpus)) or [
        *_find_count_errors(corpus),
        *_find_split_errors(corpus),
        *_find_label_errors(corpus),
    ]
    if len(errors) > MAX_REPORTED_ERRORS:
        errors[MAX_REPORTED_ERRORS:] = [f"and {len(errors) - MAX_REPORTED_ERRORS:,} more"]
    if errors:
        raise HeroError("\n  ".join([f"{corpus.directory} fails verification:", *errors]))
    return corpus


def _find_shard_errors(corpus: Corpus) -> Iterator[str]:
    row_schema = FORMAT_1_ROW_SCHEMA if corpus.is_format_1 else ROW_SCHEMA
    expected_paths = {(corpus.directory / shard["path"]).path for shard in corpus.metadata["shards"]}
    for subdirectory in ("data", "rejects"):
        for path in corpus.directory.fs.find((corpus.directory / subdirectory).path):
            if path not in expected_paths and not path.rpartition("/")[2].startswith("."):
                yield f"{path.removeprefix(corpus.directory.path).lstrip('/')}: not listed in corpus.json"
    for shard in corpus.metadata["shards"]:
        name, path = shard["path"], corpus.directory / shard["path"]
        if not path.is_file():
            yield f"{name}: missing"
        elif compute_checksum(path) != shard["sha256"]:
            yield f"{name}: checksum mismatch; expected sha256={shard['sha256']}"
        else:
            with path.open("rb") as file:
                if pq.read_schema(file) != (row_schema if name.startswith("data/") else REJECT_SCHEMA):
                    yield f"{name}: its Arrow schema differs from that of the corpus format"


def _find_count_errors(corpus: Corpus) -> Iterator[str]:
    for kind, dataset, columns in [
        ("rows", corpus.rows(), ["split", "label"]),
        ("rejects", corpus.rejects(), ["label", "reason"]),
    ]:
        actual_counts: Counter[tuple[str, str]] = Counter()
        for batch in dataset.to_batches(columns=columns):
            actual_counts.update(zip(*batch.to_pydict().values(), strict=True))
        counts = corpus.metadata["counts"][kind]
        if actual_counts != {(key, name): counts[key][name] for key in counts for name in counts[key]}:
            yield f"the {kind} in the shards differ from `counts.{kind}` in corpus.json"
    ids = np.concatenate([_read_ids(corpus.rows(), "id"), _read_ids(corpus.rejects(), "id")])
    if duplicate_count := len(ids) - len(np.unique(ids)):
        yield f"{duplicate_count:,} rows or rejects have a duplicate id"
    if len(ids) != (expected_count := corpus.metadata.get("ledger", {}).get("records", len(ids))):
        yield f"the shards have {len(ids):,} rows and rejects, but `ledger.records` is {expected_count:,}"


def _find_split_errors(corpus: Corpus) -> Iterator[str]:
    seen_ids = np.empty(0, "S32")
    for split in corpus.splits:
        if mismatch_count := corpus.rows(split).count_rows(filter=ds.field("split") != split):
            yield f"data/{split} has {mismatch_count:,} rows of another split"
        source_ids = np.unique(_read_ids(corpus.rows(split), "source_id"))
        if len(overlap := np.intersect1d(seen_ids, source_ids)):
            yield f"{len(overlap):,} {split} articles are also in another split, e.g. {overlap[0].decode()}"
        seen_ids = np.union1d(seen_ids, source_ids)


def _find_label_errors(corpus: Corpus) -> Iterator[str]:
    labels = {label for label, _, _ in corpus.count_labels()}
    labels.update(info.parent for info in corpus.labels.values() if info.parent)
    invalid_count, invalid_id = 0, ""
    for batch in iter_batches(corpus, None, ["id", "text", "extent", "spans"]):
        for row_id, text, extent, cell in zip(*batch.values(), strict=True):
            spans = decode_spans(cell or ())
            labels.update(span.label for span in spans)
            # Format 1 did not record which part of such a row was rewritten.
            if not is_tiling(spans, len(text)) and (spans or not is_partial_extent(extent)):
                invalid_count, invalid_id = invalid_count + 1, invalid_id or row_id
    if invalid_count:
        yield f"the `spans` of {invalid_count:,} rows do not tile their `text`, e.g. id {invalid_id}"
    for label in sorted(labels - corpus.labels.keys(), key=str):
        yield f"the label `{label}` is not declared under `labels` in corpus.json"


def _read_ids(dataset: ds.Dataset, column: str) -> np.ndarray:
    """Return `column` as fixed-width bytes, which take a third of the memory of strings."""
    batches = dataset.to_batches(columns=[column])
    arrays = [np.array([id.encode() for id in batch[column].to_pylist()], dtype="S") for batch in batches]
    return np.concatenate([np.empty(0, "S32"), *arrays])
