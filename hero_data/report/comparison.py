"""Rows beside the texts that they derive from: a word-level diff, or the spans of a mixed text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from hero_data.corpus.schema import decode_spans, is_partial_extent
from hero_data.labels import HUMAN, LabelInfo, resolve_kind
from hero_data.report.probes import RowValues

MAX_DIFF_WORDS = 220
MAX_SPAN_CHARACTERS = 700

type Segments = list[tuple[str, bool]]  # (text, is_highlighted)


@dataclass(frozen=True)
class RowDiff:
    row: RowValues
    reference_label: str | None
    reference_segments: Segments
    row_segments: Segments

    @property
    def has_seams(self) -> bool:
        """Whether `row_segments` highlights the model's spans, and not changed words."""
        return len(self.row["spans"]) > 1


def iter_row_diffs(rows: list[RowValues], labels: Mapping[str, LabelInfo]) -> Iterator[RowDiff]:
    """Compare each row with the row of its input if that exists, and otherwise with its human row."""
    for _, group in groupby(rows, key=lambda row: row["source_id"]):
        variants = {(row["label"], row["generator"], row["decoding"], row["extent"]): row for row in group}
        inputs = {key[:3]: row for key, row in variants.items() if not is_partial_extent(row["extent"])}
        human_row = next((row for row in variants.values() if row["label"] == HUMAN), None)
        for row in variants.values():
            parent = labels[row["label"]].parent if row["label"] in labels else HUMAN
            reference = inputs.get((parent, row["generator"], row["decoding"]), human_row)
            # Text that is generated from a title is unrelated to the article: a diff would mark every word.
            is_unrelated = (
                reference is human_row
                and row["label"] in labels
                and resolve_kind(row["label"], labels) == "generated"
            )
            if row is not human_row or len(variants) == 1:
                yield _compute_diff(reference if reference is not row else None, row, is_unrelated)


def _compute_diff(reference: RowValues | None, row: RowValues, is_unrelated: bool) -> RowDiff:
    left, right = _split_prefix(reference["text"] if reference else ""), _split_prefix(row["text"])
    label = reference["label"] if reference else None
    if len(row["spans"]) > 1:
        return RowDiff(row, label, [(" ".join(left), False)], _split_spans(row))
    if not reference or is_unrelated:
        return RowDiff(row, label, [(" ".join(left), False)], [(" ".join(right), False)])
    opcodes = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    left_segments = [(" ".join(left[i:j]), tag != "equal") for tag, i, j, _, _ in opcodes if j > i]
    right_segments = [(" ".join(right[i:j]), tag != "equal") for tag, _, _, i, j in opcodes if j > i]
    return RowDiff(row, label, left_segments, right_segments)


def _split_spans(row: RowValues) -> Segments:
    spans = decode_spans(row["spans"])
    # In a text with no human span, the other spans are the machine-written input of the row's task.
    labels = {span.label for span in spans}
    highlighted_labels = labels - {HUMAN} if HUMAN in labels else {row["label"]}
    return [
        (_elide_middle(row["text"][span.start : span.end]), span.label in highlighted_labels)
        for span in spans
    ]


def _elide_middle(text: str) -> str:
    """Both ends are retained, so that each seam is visible."""
    if len(text) <= MAX_SPAN_CHARACTERS:
        return text
    head, tail = text[: MAX_SPAN_CHARACTERS // 2], text[-MAX_SPAN_CHARACTERS // 2 :]
    return f"{head.rsplit(' ', 1)[0]} […] {tail.split(' ', 1)[-1]}"


def _split_prefix(text: str) -> list[str]:
    words = text[: 20 * MAX_DIFF_WORDS].split()
    return [*words[:MAX_DIFF_WORDS], "…"] if len(words) > MAX_DIFF_WORDS else words
