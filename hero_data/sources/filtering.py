"""Cleaning and validation of a source's documents. Each becomes an `Article` or a `Skipped` record."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np
import orjson

from hero_data.manifest.source import Source
from hero_data.runtime.checkpoints import Entry, compute_code_fingerprint
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import compute_digest
from hero_data.runtime.workers import WorkerPool, choose_worker_count
from hero_data.sources.article import Article, Skipped, compute_source_id, skip_unreadable_record
from hero_data.sources.assessment import Assessment, assess_text
from hero_data.sources.assessment_cache import AssessmentCache
from hero_data.sources.boilerplate import create_line_table, find_boilerplate_hashes, is_boilerplate
from hero_data.sources.documents import Document, iter_documents
from hero_data.sources.files import File
from hero_data.sources.formats import reject_ambiguous_layout
from hero_data.sources.markup import split_paragraphs, strip_html
from hero_data.sources.record import Unreadable
from hero_data.sources.spool import Spool

log = logging.getLogger(__name__)

# Assessing this many records takes about twice as long as a worker's start.
RECORDS_PER_WORKER = 3000
# Splitting a record into lines is this many times faster than assessing it.
SPLITTING_SPEEDUP = 5
BATCH_SIZE = 64


class FilterResult(NamedTuple):
    record: Article | Skipped  # an article's `split` is still empty
    location: str
    has_explicit_id: bool = False
    boilerplate: frozenset[str] = frozenset()  # the lines that were removed
    assessment: Assessment = Assessment()
    cache_entry: Entry | None = None


class _SplitDocument(NamedTuple):
    document: Document | Unreadable
    source_id: str = ""
    lines: list[str] = []  # noqa: RUF012


type _Batch = list[_SplitDocument]


def filter_documents(
    source: Source, files: list[File], max_tokens: int, cache: AssessmentCache
) -> Iterator[FilterResult]:
    """Yield a result per record. Boilerplate depends on the entire source, so all of it is read first."""
    reject_ambiguous_layout(source, files)
    # In a source with one file, the record number alone is a unique default id.
    id_prefix = f"{files[0].name}:" if len(files) == 1 else ""
    removed_lines = Counter[str]()
    with Spool[_Batch]() as batches:
        record_count, boilerplate_hashes = _read_source(source, files, batches)
        record_filter = _Filter(source, max_tokens, id_prefix, boilerplate_hashes, compute_code_fingerprint())
        items = ([(item, cache.get_entry(item.source_id)) for item in batch] for batch in batches)
        with (
            WorkerPool(record_filter, choose_worker_count(record_count // RECORDS_PER_WORKER)) as pool,
            Progress(f"Filtering {source.name}", record_count, "records") as progress,
        ):
            for results in pool.map_items(_Filter.filter_batch, items):
                progress.advance(len(results))
                for source_id, result in results:
                    removed_lines.update(result.boilerplate)
                    if result.cache_entry:
                        cache.add_entry(source_id, result.cache_entry)
                    yield result
    if removed_lines:
        top_lines = sorted(removed_lines.items(), key=lambda item: (-item[1], item[0]))[:5]
        examples = "; ".join(f"{line[:60]!r} from {count:,} articles" for line, count in top_lines)
        log.warning("%s: removed %d boilerplate lines, e.g. %s.", source.name, len(removed_lines), examples)


def _read_source(source: Source, files: list[File], batches: Spool[_Batch]) -> tuple[int, set[int]]:
    """Append the documents to `batches`. Return their number, and the hashes of their boilerplate lines."""
    record_count, documents = 0, iter_documents(source, files, source.keep_columns, reject_files=True)
    with Spool[Iterable[Document | Unreadable]]() as raw_batches, Spool[np.ndarray]() as line_tables:
        with Progress(f"Reading {source.name}", unit="records") as progress:
            for raw_batch in batched(documents, BATCH_SIZE, strict=False):
                raw_batches.append(raw_batch)
                record_count += len(raw_batch)
                progress.advance(len(raw_batch))
        worker_count = choose_worker_count(record_count // (SPLITTING_SPEEDUP * RECORDS_PER_WORKER))
        with WorkerPool(source, worker_count) as pool:
            for batch, line_table in pool.map_items(_split_batch, raw_batches):
                batches.append(batch)
                line_tables.append(line_table)
        return record_count, find_boilerplate_hashes(line_tables, record_count)


def _split_batch(source: Source, documents: Iterable[Document | Unreadable]) -> tuple[_Batch, np.ndarray]:
    batch = [
        _SplitDocument(item, compute_source_id(item.text), split_paragraphs(strip_html(item.text)))
        if isinstance(item, Document)
        else _SplitDocument(item)
        for item in documents
    ]
    return batch, create_line_table(item.lines for item in batch if source.drop_recurring_lines)


@dataclass(frozen=True)
class _Filter:
    source: Source
    max_tokens: int
    id_prefix: str  # of default ids; it is removed
    boilerplate_hashes: set[int]
    code_fingerprint: str

    def filter_batch(
        self, batch: list[tuple[_SplitDocument, Entry | None]]
    ) -> list[tuple[str, FilterResult]]:
        """Return the `source_id` and the result of each document, given its cache entry."""
        return [(item.source_id, self._filter_document(*item, entry)) for item, entry in batch]

    def _filter_document(
        self, document: Document | Unreadable, source_id: str, lines: list[str], entry: Entry | None
    ) -> FilterResult:
        if isinstance(document, Unreadable):
            document = replace(document, default_id=document.default_id.removeprefix(self.id_prefix))
            return FilterResult(skip_unreadable_record(self.source.name, document), document.location)
        original_id = document.id if document.has_explicit_id else document.id.removeprefix(self.id_prefix)
        boilerplate = frozenset(line for line in lines if is_boilerplate(line, self.boilerplate_hashes))
        create_result = partial(
            FilterResult,
            location=document.location,
            has_explicit_id=document.has_explicit_id,
            boilerplate=boilerplate,
        )
        skip = partial(Skipped, self.source.name, original_id, document.location, raw_text=document.text)
        if not (full_text := "\n\n".join(line for line in lines if line not in boilerplate)):
            detail = "only markup or recurring lines" if document.text.strip() else "no text"
            return create_result(skip("empty", detail))
        inputs = full_text, document.title, self.source.min_words, self.max_tokens
        fingerprint = compute_digest(self.code_fingerprint, inputs)
        if not entry or entry.fingerprint != fingerprint:
            entry = Entry(fingerprint, orjson.dumps(assess_text(*inputs)))
        assessment = Assessment(**orjson.loads(entry.content))
        if assessment.reason:
            return create_result(skip(assessment.reason, assessment.detail), cache_entry=entry)
        article = Article(
            source_id=source_id,
            original_id=original_id,
            source=self.source.name,
            split="",
            title=assessment.title,
            title_inferred=assessment.title_inferred,
            text=full_text[: assessment.text_length],
            raw_text=document.text,
            metadata=document.metadata,
        )
        return create_result(article, assessment=assessment, cache_entry=entry)
