"""The steps that every class takes to its final `text` and `spans`, in builds and imports alike.

The order is: clean, match lengths, reject copies, attack. A cut can remove all that a rewrite changed, so
copies are rejected after it; and cleaning would undo some attacks, so they come last. Each step reads a row's
text as one string, and the spans only follow it, so that a seam leaves no trace in the text. The exception is
a cut inside an infilled span, which `_truncate_row` moves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from hero_data.corpus.schema import CorpusRecord, Reject, Row, get_row_spans, is_partial_extent, reject_row
from hero_data.labels import HUMAN, LabelInfo
from hero_data.runtime.storage import compute_digest, compute_integer_digest
from hero_data.text.attacks import ATTACKS, AttackFunction, apply_attack
from hero_data.text.cleaning import clean_spanned_text
from hero_data.text.length_matching import find_short_outliers, match_lengths, truncate_to_nearest
from hero_data.text.normalization import normalize_text
from hero_data.text.seams import find_enclosing_excerpt
from hero_data.text.sentences import truncate_to_tokens
from hero_data.text.spans import slice_spans
from hero_data.text.tokens import count_tokens


@dataclass(frozen=True, kw_only=True)
class Postprocessor:
    seed: int
    labels: dict[str, LabelInfo]  # includes the label of every record
    match_lengths: bool
    verbatim: bool = False  # only attack
    reject_copies: bool = True
    reject_duplicates: bool = False  # across articles
    min_tokens: int = 0
    window_tokens: int | None = None
    attack_functions: dict[str, AttackFunction] = field(default_factory=ATTACKS.copy)
    _text_hashes: set[int] = field(default_factory=set, init=False)

    def apply_to_article(
        self, records: list[CorpusRecord], human_text: str, attacks: Sequence[str]
    ) -> Iterator[CorpusRecord]:
        """Yield the final records of one article, each followed by a copy for each of `attacks`.

        The rows in `records` hold unwrapped text. A record whose `attack` is set was attacked by a model: its
        id is `compute_digest(base.id, attack)` for another record `base`, and it is not attacked again.
        """
        for record in records if self.verbatim else self._process_records(records, human_text):
            yield record
            if not record.attack:
                yield from (self._attack_record(record, attack) for attack in attacks)

    def _process_records(self, records: list[CorpusRecord], human_text: str) -> list[CorpusRecord]:
        enclosed_ids = {record.id for record in records if self._is_enclosed(record)}
        records = [self._clean_row(record) if isinstance(record, Row) else record for record in records]
        base_records = [record for record in records if not record.attack]
        full_rows = [record for record in base_records if isinstance(record, Row)]
        if self.match_lengths:
            base_records = self._match_row_lengths(_reject_length_outliers(base_records))
        base_records = [self._check_spans(record, record.id in enclosed_ids) for record in base_records]
        if self.reject_copies:
            base_records = list(self._reject_copies(base_records, full_rows, normalize_text(human_text)))
        results = {record.id: record for record in base_records}
        for attack in {record.attack for record in records} - {None}:
            bases = {compute_digest(base.id, attack): base for base in base_records}
            attacked_records = (record for record in records if record.attack == attack)
            results |= {
                record.id: self._match_base_row(record, bases[record.id]) for record in attacked_records
            }
        return [results[record.id] for record in records]

    def _clean_row(self, row: Row) -> CorpusRecord:
        text, spans = clean_spanned_text(row.text, get_row_spans(row))
        if self.min_tokens and (token_count := count_tokens(text)) < self.min_tokens:
            return reject_row(row, "too_short", f"{token_count} tokens after cleaning")
        if not text:
            return reject_row(row, "empty", "nothing follows its first sentence")
        if self.reject_duplicates:
            if (text_hash := compute_integer_digest(text)) in self._text_hashes:
                return reject_row(row, "duplicate", "another row has the same text")
            self._text_hashes.add(text_hash)
        row = replace(row, text=text, spans=spans)
        if self.window_tokens and _is_truncatable(row):
            prefix = truncate_to_tokens(text, self.window_tokens, refined=True)
            return self._truncate_row(row, prefix, self.window_tokens)
        return row

    def _truncate_row(self, row: Row, prefix: str, max_tokens: int | None = None) -> Row:
        """Return `row` as `prefix`, or as a later excerpt of `max_tokens` if that splits an enclosed span.

        Rejecting those rows instead would leave few seams near the end of a text.
        """
        if len(prefix) == len(row.text):
            return row
        start, end = 0, len(prefix)
        if self._is_enclosed(row) and row.spans[1:] and (span := row.spans[-2]).start < end <= span.end:
            excerpt = find_enclosing_excerpt(row.text, span, max_tokens or count_tokens(prefix))
            start, end = excerpt or (start, end)
        return replace(row, text=row.text[start:end], spans=slice_spans(row.spans, start, end))

    def _match_row_lengths(self, records: list[CorpusRecord]) -> list[CorpusRecord]:
        # Sorting makes ties between equal lengths independent of the order of `records`.
        rows = sorted(_select_matchable_rows(records), key=lambda row: row.id)
        if not rows:
            return records
        rng = Random(f"{self.seed} {rows[0].source_id} length")
        texts = match_lengths([row.text for row in rows], [row.label for row in rows], rng.random())
        matched_rows = {row.id: self._truncate_row(row, text) for row, text in zip(rows, texts, strict=True)}
        return [matched_rows.get(record.id, record) for record in records]

    def _get_context_labels(self, row: Row) -> set[str | None]:
        """Return the labels of the spans that the task of `row` did not write."""
        info = self.labels[row.label]
        return {HUMAN, info.parent} if info.is_mixed else {HUMAN}

    def _is_enclosed(self, record: CorpusRecord) -> bool:
        """Whether `record` is of a class with `scope: span`, and human text follows its machine text."""
        if not isinstance(record, Row) or not record.spans or self.labels[record.label].scope != "span":
            return False
        return record.spans[-1].label in self._get_context_labels(record)

    def _check_spans(self, record: CorpusRecord, was_enclosed: bool = False) -> CorpusRecord:
        if not isinstance(record, Row) or record.label == HUMAN or not record.spans:
            return record
        span_labels, context_labels = {span.label for span in record.spans}, self._get_context_labels(record)
        if span_labels <= context_labels:
            return reject_row(record, "no_machine_span", "the final text contains none of the model's text")
        if self.labels[record.label].is_mixed and span_labels.isdisjoint(context_labels):
            return reject_row(record, "no_human_span", "the final text contains only the model's text")
        # Such a row would be a continuation, and the position of its seam would be predictable.
        if was_enclosed and not self._is_enclosed(record):
            return reject_row(
                record, "no_human_span", "truncation removed the human text after the model's text"
            )
        return record

    def _reject_copies(
        self, records: list[CorpusRecord], full_rows: list[Row], human_text: str
    ) -> Iterator[CorpusRecord]:
        """Compare each rewrite with its input in `full_rows`: the input's row may now be the shorter one."""
        full_texts = {
            (row.label, row.generator, row.decoding): row.text for row in full_rows if _is_truncatable(row)
        }
        for record in records:
            if isinstance(record, Row) and (parent := self.labels[record.label].parent):
                key = parent, record.generator, record.decoding
                input_text = human_text if parent == HUMAN else full_texts.get(key, "")
                if all(segment in input_text for segment in self._list_machine_segments(record)):
                    record = reject_row(record, "copy", "the truncated text is a substring of its input")
            yield record

    def _list_machine_segments(self, row: Row) -> list[str]:
        context_labels = self._get_context_labels(row)
        spans = [span for span in row.spans if span.label not in context_labels]
        return [row.text[span.start : span.end].rstrip() for span in spans] or [row.text]

    def _match_base_row(self, record: CorpusRecord, base: CorpusRecord) -> CorpusRecord:
        """Return `record`, a model's attack on `base`, with about the final length of `base`."""
        if isinstance(base, Reject):
            return _reject_attack(base, record.id, record.attack)
        if isinstance(record, Row) and self.match_lengths and _is_truncatable(record):
            record = self._truncate_row(record, truncate_to_nearest(record.text, count_tokens(base.text)))
        return self._check_spans(record)

    def _attack_record(self, record: CorpusRecord, attack: str) -> CorpusRecord:
        id = compute_digest(record.id, attack)
        if isinstance(record, Reject):
            return _reject_attack(record, id, attack)
        rng = Random(f"{self.seed} {id}")
        text, spans = apply_attack(attack, record.text, rng, record.spans, self.attack_functions)
        row = replace(record, id=id, attack=attack, text=text, spans=spans)
        return row if len(spans) == len(record.spans) else self._check_spans(row)


def _reject_attack(base: Reject, id: str, attack: str | None) -> Reject:
    detail = f"the unattacked text was rejected: {base.reason}"
    return replace(base, id=id, attack=attack, reason="nothing_to_attack", detail=detail, raw_text="")


def _is_truncatable(row: Row) -> bool:
    """A partly paraphrased row is never truncated, since that would change its `extent`."""
    return not is_partial_extent(row.extent)


def _select_matchable_rows(records: list[CorpusRecord]) -> list[Row]:
    return [record for record in records if isinstance(record, Row) and _is_truncatable(record)]


def _reject_length_outliers(records: list[CorpusRecord]) -> list[CorpusRecord]:
    rows = _select_matchable_rows(records)
    outliers = find_short_outliers([row.text for row in rows], [row.label for row in rows])
    rejects = {rows[i].id: reject_row(rows[i], "length_outlier", detail) for i, detail in outliers.items()}
    return [rejects.get(record.id, record) for record in records]
