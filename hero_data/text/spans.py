"""Labelled character ranges that tile a text, and their offsets after the text changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """The range `text[start:end]`, in Unicode code points."""

    start: int
    end: int
    label: str


type Spans = tuple[Span, ...]


def build_spans(ends: Iterable[tuple[int, str]]) -> Spans:
    """Return consecutive spans from (end, label) pairs. Drop empty ones, and merge equal labels."""
    spans: list[Span] = []
    start = 0
    for end, label in ends:
        if end > start:
            if spans and spans[-1].label == label:
                start = spans.pop().start
            spans.append(Span(start, end, label))
            start = end
    return tuple(spans)


def map_spans(spans: Sequence[Span], map_offset: Callable[[int], int], length: int) -> Spans:
    """Return `spans` for a changed text of `length` characters. `map_offset` converts each seam's offset."""
    seams = [(min(map_offset(span.end), length), span.label) for span in spans[:-1]]
    return build_spans([*seams, *((length, span.label) for span in spans[-1:])])


def slice_spans(spans: Sequence[Span], start: int, end: int) -> Spans:
    """Return the spans of `text[start:end]`."""
    return map_spans(spans, lambda offset: offset - start, end - start)


def is_tiling(spans: Sequence[Span], length: int) -> bool:
    """Return whether `spans` are non-empty and cover `length` characters in order, with no gap or overlap."""
    is_consecutive = [0, *(span.end for span in spans)] == [*(span.start for span in spans), length]
    return is_consecutive and all(span.start < span.end for span in spans)
