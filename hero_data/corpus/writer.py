"""Staging and publishing of shards. A reader may briefly see a subset of them, but never two builds'."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from upath import UPath

from hero_data.corpus.card import render_dataset_card
from hero_data.corpus.directory import FORMAT_VERSION, METADATA_FILE
from hero_data.corpus.label_infos import dump_label_infos
from hero_data.corpus.metadata import SHARD_PATH_PATTERN
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.corpus.schema import CorpusRecord
from hero_data.corpus.shards import SCHEMAS, StagedPart, stage_records
from hero_data.errors import InputError
from hero_data.runtime import storage
from hero_data.runtime.documents import (
    AUDIT_FILE,
    CARD_FILE,
    REPORT_FILE,
    list_generated_documents,
    select_document_name,
    sign_document,
)
from hero_data.runtime.output_directory import commit_result, discard_staged_result

log = logging.getLogger(__name__)
RECORDED_LIBRARIES = ("hero-data", "nltk", "py3langid", "pyarrow", "sacrebleu")


def publish_corpus(directory: UPath, records: Iterable[CorpusRecord], provenance: dict[str, Any]) -> Corpus:
    """Replace the corpus in `directory`. `provenance` is read into corpus.json after `records` has ended."""
    with open_staging_directory(directory) as staging_directory:
        return commit_corpus(staging_directory, [stage_records(staging_directory, records)], provenance)


@contextmanager
def open_staging_directory(corpus_directory: UPath) -> Iterator[UPath]:
    staging_directory = corpus_directory / ".staging"
    storage.remove_directory(staging_directory)
    try:
        yield staging_directory
    finally:
        discard_staged_result(staging_directory)


def commit_corpus(staging_directory: UPath, parts: list[StagedPart], provenance: dict[str, Any]) -> Corpus:
    """Replace the corpus in the parent of `staging_directory` with `parts`, which were staged below it.

    `provenance["labels"]` maps each class to its `LabelInfo`. Without it, only bundled classes are declared.
    """
    directory = staging_directory.parent
    fingerprint, shards = _name_shards(staging_directory, parts)
    metadata = {
        "format_version": FORMAT_VERSION,
        "fingerprint": fingerprint,
        **provenance,
        "versions": {library: version(library) for library in RECORDED_LIBRARIES},
        "counts": {
            "rows": _sum_counts(part.row_counts for part in parts),
            "rejects": _sum_counts(part.reject_counts for part in parts),
        },
        "shards": shards,
    }
    metadata["labels"] = dump_label_infos(Corpus(staging_directory, metadata).labels)
    card = render_dataset_card(Corpus(staging_directory, metadata))
    if (card_name := select_document_name(directory, CARD_FILE)) != CARD_FILE:
        log.warning("%s was edited, so it was not replaced. The new card is %s.", CARD_FILE, card_name)
    storage.write_text(staging_directory / card_name, sign_document(card))
    storage.write_json(staging_directory / METADATA_FILE, metadata)
    new_names = [*(shard["path"] for shard in shards), card_name, METADATA_FILE]
    commit_result(staging_directory, new_names, list_corpus_files(directory))
    return Corpus(directory, storage.read_json(directory / METADATA_FILE))


def _name_shards(staging_directory: UPath, parts: list[StagedPart]) -> tuple[str, list[dict[str, Any]]]:
    """Add the fingerprint to each shard's name, since `datasets` would otherwise serve stale cached rows."""
    shards = {name: [shard for part in parts for shard in part.shards[name]] for name in SCHEMAS}
    checksums = [shard.checksum for group in shards.values() for shard in group]
    fingerprint, entries = storage.compute_digest(checksums)[:16], []
    for subdirectory, group in shards.items():
        for index, shard in enumerate(group):
            name = f"{subdirectory}/{fingerprint}-{index:05d}.parquet"
            storage.move_file(shard.path, staging_directory / name)
            entries.append({"path": name, "rows": shard.row_count, "sha256": shard.checksum})
    return fingerprint, entries


def _sum_counts(counters: Iterable[Counter[tuple[str, str]]]) -> dict[str, dict[str, int]]:
    totals = defaultdict[str, dict[str, int]](dict)
    for (key, name), count in sum(counters, Counter[tuple[str, str]]()).items():
        totals[key][name] = count
    return dict(totals)


def list_corpus_files(directory: UPath) -> list[str]:
    """Return the published files that hero-data wrote. Without valid metadata, a shard's name decides."""
    try:
        shard_names = [shard["path"] for shard in open_corpus(directory).metadata["shards"]]
    except InputError:
        paths = [path for name in ("data", "rejects") for path in directory.fs.find((directory / name).path)]
        names = [path.removeprefix(directory.path).lstrip("/") for path in paths]
        shard_names = [name for name in names if re.fullmatch(SHARD_PATH_PATTERN, name)]
    document_names = list_generated_documents(directory, CARD_FILE, REPORT_FILE, AUDIT_FILE)
    return [*shard_names, *document_names, METADATA_FILE]
