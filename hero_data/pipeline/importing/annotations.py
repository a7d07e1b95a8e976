"""Parsing of a record's `spans` or `machine_start`, and the class that they imply."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from hero_data.labels import HUMAN, MACHINE
from hero_data.pipeline.importing.classes import LabelResolver, find_bundled_class
from hero_data.sources.record import MISSING_VALUES, convert_cell, format_cell
from hero_data.text.spans import Span, Spans, build_spans

SPAN_COLUMNS = ("spans", "machine_start")


class AnnotationError(ValueError):
    """The message is the `detail` of a `malformed` reject."""


def parse_nested_cell(cell: Any, column: str) -> Any:
    """Return a list or mapping, which a flat format holds as JSON, or as pandas or DuckDB print it."""
    if is_missing_cell(cell):
        return []
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    try:
        # NumPy prints no comma between elements.
        return yaml.load(re.sub(r"\}\s+\{", "}, {", cell), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise AnnotationError(f"its `{column}` is not valid JSON") from error


def is_missing_cell(cell: Any) -> bool:
    text = convert_cell(cell)
    return text is not None and text.strip() in ("", *MISSING_VALUES)


def parse_spans(fields: dict[str, Any], text: str, resolver: LabelResolver, location: str) -> Spans:
    """Return spans that tile `text`, or none. A span of no class is labelled `machine`."""
    entries = parse_nested_cell(fields.get("spans"), "spans")
    if not isinstance(entries, list):
        raise AnnotationError("its `spans` is not a list of {start, end, label}")
    if not entries:
        return _parse_machine_start(fields.get("machine_start"), len(text))
    spans = []
    for start, end, name in sorted(_parse_entry(entry, len(text)) for entry in entries):
        label = MACHINE if resolver.is_machine_placeholder(name) else resolver.resolve_label(name, location)
        spans.append(Span(start, end, label))
    return _fill_gaps(spans, text)


def classify_spans(label: str, spans: Spans, resolver: LabelResolver, location: str) -> tuple[str, Spans]:
    """Return the class and the spans of a record whose `label` is a class, `machine` or empty."""
    machine_labels = {span.label for span in spans} - {HUMAN}
    if not label and len(machine_labels) > 1:
        raise AnnotationError("it has no `label`, and its spans have several machine labels")
    label = label or min(machine_labels, default=HUMAN)
    if spans and (label == HUMAN) == bool(machine_labels):
        raise AnnotationError(
            f"its label is `{label}`, but it has {'a' if machine_labels else 'no'} machine span"
        )
    has_human_span = any(span.label == HUMAN for span in spans)
    unspecific_labels = {MACHINE}
    # A class that is written from the title has no human text, so such a record belongs to a mixed class.
    if machine_labels and (label == MACHINE or (has_human_span and not resolver.get_info(label).parent)):
        unspecific_labels.add(label)
        scope = "suffix" if [span.label == HUMAN for span in spans] == [True, False] else "span"
        name = find_bundled_class(scope, HUMAN) if has_human_span else find_bundled_class("document", None)
        label = resolver.resolve_label(name, location)
    elif label == HUMAN:
        return label, spans
    elif not spans and resolver.get_info(label).is_mixed:
        raise AnnotationError(f"the class `{label}` needs `spans` or `machine_start`")
    elif resolver.get_info(label).scope == "suffix" and spans[-1].label == HUMAN:
        raise AnnotationError(
            f"the class `{label}` ends in machine text, but from {spans[-1].start} it is human"
        )
    spans = tuple(replace(span, label=label) if span.label in unspecific_labels else span for span in spans)
    return label, build_spans((span.end, span.label) for span in spans)


def _fill_gaps(spans: list[Span], text: str) -> Spans:
    """Label the text outside the sorted `spans` as human. A gap of whitespace joins its neighbour."""
    lists_human_spans = any(span.label == HUMAN for span in spans)
    ends, offset, label = [], 0, spans[0].label
    for span in (*spans, Span(len(text), len(text), HUMAN)):
        if not offset <= span.start <= span.end:
            raise AnnotationError(
                f"its span {span.start}-{span.end} overlaps another, or ends before it starts"
            )
        has_words = bool(text[offset : span.start].strip())
        if has_words and lists_human_spans:
            raise AnnotationError(f"it lists human spans, but no span covers {offset}-{span.start}")
        ends += [(span.start, HUMAN if has_words else label), (span.end, span.label)]
        offset, label = span.end, span.label
    return build_spans(ends)


def _parse_machine_start(cell: Any, length: int) -> Spans:
    if is_missing_cell(cell) or format_cell(cell) in ("-1", "-1.0"):
        return ()
    return build_spans([(_parse_offset(cell, "machine_start", length), HUMAN), (length, MACHINE)])


def _parse_entry(entry: Any, length: int) -> tuple[int, int, str]:
    if isinstance(entry, list) and len(entry) in (2, 3):
        entry = dict(zip(("start", "end", "label"), entry, strict=False))
    if not isinstance(entry, dict):
        raise AnnotationError("its `spans` is not a list of {start, end, label}")
    start, end = (_parse_offset(entry.get(key), f"spans.{key}", length) for key in ("start", "end"))
    return start, end, format_cell(entry.get("label"))


def _parse_offset(cell: Any, column: str, length: int) -> int:
    # At most two zeros, since 1.000 may have a thousands separator.
    match = re.fullmatch(r"([0-9]{1,9})(?:[.,]00?)?", format_cell(cell))
    if not match or int(match[1]) > length:
        value = format_cell(cell)[:20]
        raise AnnotationError(f"its `{column}` is `{value}`; expected a character offset from 0 to {length}")
    return int(match[1])
