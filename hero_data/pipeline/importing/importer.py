"""Conversion of labelled records to rows and rejects, one article at a time.

Records are spooled to disk, so that they can be grouped by article regardless of the input order.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import CorpusRecord, Row, convert_skipped_record, reject_row
from hero_data.engine.attack_models import load_attack_functions
from hero_data.errors import InputError
from hero_data.labels import HUMAN, LabelInfo
from hero_data.manifest.gates import Gates
from hero_data.manifest.source import Source
from hero_data.manifest.tasks import load_bundled_tasks
from hero_data.pipeline.importing.classes import LabelResolver
from hero_data.pipeline.importing.grouping import MIN_TOKENS, ArticleGroup, RecordGrouper
from hero_data.pipeline.importing.records import LabelledRecord
from hero_data.pipeline.importing.sampling import StratifiedSampler
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import compute_digest, compute_integer_digest
from hero_data.sources.article import compute_source_id, skip_unreadable_record
from hero_data.sources.record import Unreadable
from hero_data.sources.splits import draw_split
from hero_data.sources.spool import Spool
from hero_data.text.unwrapping.chat_template import GENERIC_TOKENS
from hero_data.text.unwrapping.offsets import map_unwrapped_spans
from hero_data.text.unwrapping.unwrap import unwrap_response


@dataclass(frozen=True)
class ImportSettings:
    """The field names are keys of `imported` in corpus.json."""

    hold_out: Sequence[str]
    verbatim: bool  # disables cleaning, truncation and deduplication of texts
    match_lengths: bool
    attacks: Sequence[str]
    per_generator: int  # 0 selects every row
    seed: int


@dataclass
class Importer:
    labelled: Spool[LabelledRecord]
    unreadable: Spool[Unreadable]
    source: Source  # the input path and the split fractions
    settings: ImportSettings
    resolver: LabelResolver

    def __post_init__(self) -> None:
        self._attack_functions = load_attack_functions(self.settings.attacks, Gates().embedding_model)
        self.record_counts = {"records": 0}  # final once `iter_corpus_records` is exhausted
        self.has_cleaned_text = not self.settings.verbatim  # final after `load_records`

    def load_records(self, records: Iterable[LabelledRecord | Unreadable]) -> None:
        names, id_hashes, sampler = set(), array("Q"), StratifiedSampler(self.settings.per_generator)
        grouper = RecordGrouper(self.labelled, self.settings.verbatim)
        with Progress("Reading", unit="records") as progress:
            for record in records:
                if isinstance(record, LabelledRecord):
                    self._inspect_record(record)
                    grouper.add_record(record)
                    id_hashes.append(compute_integer_digest(record.id or len(id_hashes)))
                    names |= {record.generator or "", record.source}
                    if sampler.size:
                        rank = compute_integer_digest(self.settings.seed, record.text)
                        sampler.add_row(record.generator, record.source, rank)
                else:
                    self.unreadable.append(record)
                progress.advance()
        self.record_counts["records"] = len(self.labelled) + len(self.unreadable)
        self._validate_input(names - {""}, sampler)
        self._has_new_id = np.zeros(len(id_hashes), bool)
        self._has_new_id[np.unique(id_hashes, return_index=True)[1]] = True
        self._is_sampled = sampler.compute_mask() if sampler.size else np.ones(len(id_hashes), bool)
        self._label_conflicts = grouper.find_label_conflicts()
        self._articles = grouper.group_articles(list(self.resolver.infos))

    def iter_corpus_records(self, default_source: str) -> Iterator[CorpusRecord]:
        postprocessor = Postprocessor(
            seed=self.settings.seed,
            labels=self.resolver.infos,
            match_lengths=self.settings.match_lengths,
            verbatim=self.settings.verbatim,
            reject_duplicates=True,
            min_tokens=MIN_TOKENS,
            attack_functions=self._attack_functions,
        )
        with Progress("Writing", len(self.labelled), "records") as progress:
            for article in self._articles:
                records = list(self._convert_article(article))
                attacks = self.settings.attacks if records[0].split == "test" else ()
                self.record_counts["records"] += len(attacks) * len(records)
                human_text = next((record.raw_text for record in records if record.label == HUMAN), "")
                yield from postprocessor.apply_to_article(records, human_text, attacks)
                progress.advance(len(records))
        for record in self.unreadable:
            yield convert_skipped_record(skip_unreadable_record(default_source, record))

    def _inspect_record(self, record: LabelledRecord) -> None:
        if record.attack and self.settings.attacks:
            raise InputError(f"{record.location}: already has an `attack`. Import it without --attack.")
        if record.row and not record.attack and record.text != record.row.raw_text:
            self.has_cleaned_text = True

    def _validate_input(self, names: set[str], sampler: StratifiedSampler) -> None:
        path = self.source.path
        if not self.labelled:
            cause = next((f"{item.location}: {item.detail}" for item in self.unreadable), "it is empty")
            raise InputError(f"{path}: no record has both a `text` and a `label` ({cause}).")
        if unknown := set(self.settings.hold_out) - names:
            known_names = ", ".join(sorted(names))
            raise InputError(f"{path}: has no generator or source `{min(unknown)}`, only {known_names}.")
        if sampler.size and not sampler.has_eligible_generator():
            hint = "Reduce --per-generator, or pass 0 to select every row"
            raise InputError(f"{path}: no generator has {sampler.size:,} rows. {hint}.")

    def _convert_article(self, article: ArticleGroup) -> Iterator[CorpusRecord]:
        key = self.labelled[article.indices[0]].article_key
        source_id, story_id = map(self._load_source_id, (article.first_index, article.story_index))
        split = article.explicit_split or draw_split(self.source, self.settings.seed, story_id)
        for group_index, index in enumerate(article.indices):
            record = self.labelled[index]
            row = record.row or _create_row(record, source_id, self.resolver.get_info(record.label))
            row_id = (self._has_new_id[index] and record.id) or compute_digest(source_id, key, group_index)
            row = replace(row, id=row_id, split=split)
            if rejection := self._find_rejection(index, record, split):
                yield reject_row(row, *rejection)
            elif self.settings.verbatim:
                yield row
            else:
                tokens = None if record.label == HUMAN else GENERIC_TOKENS
                text = unwrap_response(record.text, title=record.title or "", special_tokens=tokens)
                yield replace(row, text=text, spans=map_unwrapped_spans(record.text, record.spans, text))

    def _load_source_id(self, index: int) -> str:
        """Hashing the human text, as a build does, gives an article the same source_id in every corpus."""
        record = self.labelled[index]
        if record.row:
            return record.article_key
        return compute_source_id(record.text if record.text.strip() else record.article_key)

    def _find_rejection(self, index: int, record: LabelledRecord, split: str) -> tuple[str, str] | None:
        """Return the reason and detail for rejecting `record`, or None to accept it."""
        # A benchmark's test rows are all retained, so that its metrics are comparable with published ones.
        if index in self._label_conflicts and not (self.settings.verbatim and split == "test"):
            other = self.labelled[self._label_conflicts[index]]
            detail = f"{record.location}: {other.location} labels the same text `{other.label}`"
            return "conflicting_labels", detail
        if not self._has_new_id[index]:
            return "duplicate", f"an earlier record has the id {record.id}"
        if not self._is_sampled[index]:
            return "not_sampled", f"each generator gives {self.settings.per_generator:,} rows, or none"
        held_out = {record.generator, record.source}.intersection(self.settings.hold_out)
        if held_out and split != "test":
            return "held_out", f"{min(map(str, held_out))} is kept for the test split"
        if self.settings.verbatim and not record.text.strip():
            return "empty", "it has no text"
        return None


def _create_row(record: LabelledRecord, source_id: str, info: LabelInfo) -> Row:
    """Return the row without its id and split."""
    return Row(
        id="",
        source_id=source_id,
        original_id=record.original_id,
        source=record.source,
        split=None,
        title=record.title,
        label=record.label,
        generator=record.generator,
        extent=_compute_extent(record, info),
        decoding=record.decoding,
        attack=record.attack,
        text=record.text,
        raw_text=record.text,
        spans=record.spans,
    )


def _compute_extent(record: LabelledRecord, info: LabelInfo) -> float | None:
    """Return the rewritten fraction of a text whose class is not mixed, where a build would record it."""
    if len(record.spans) > 1 and not info.is_mixed:
        return sum(span.end - span.start for span in record.spans if span.label != HUMAN) / len(record.text)
    task = load_bundled_tasks().tasks.get(record.label)
    return 1.0 if task and task.use_extents else None
