"""Parsing of a labelled data set's records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hero_data.corpus.schema import Row
from hero_data.errors import InputError
from hero_data.labels import HUMAN, SPLITS
from hero_data.pipeline.importing.annotations import AnnotationError, classify_spans, parse_spans
from hero_data.pipeline.importing.classes import LabelResolver
from hero_data.sources.article import compute_source_id
from hero_data.sources.record import (
    MAX_TEXT_CHARACTERS,
    MISSING_VALUES,
    Columns,
    Record,
    Unreadable,
    convert_cell,
)
from hero_data.text.spans import Spans

# The accepted column names for each field, in order of precedence.
COLUMNS: dict[str, Columns] = {
    **{name: (name,) for name in ("text", "label", "id", "source_id", "article_id", "title", "split")},
    "source": ("source", "dataset"),
    "generator": ("generator", "model"),
}
SPLIT_ALIASES = dict.fromkeys(("val", "valid", "dev"), "validation") | {split: split for split in SPLITS}
UNKNOWN_GENERATOR = "unknown"
_OPTIONAL_ROLES = "id", "source_id", "article_id", "title", "split", "generator"


@dataclass(frozen=True, slots=True)
class LabelledRecord:
    article_key: str  # groups the versions of one article
    source_id: str  # as in the file, or empty
    related_id: str  # records with this id may be related, whatever their source
    original_id: str
    location: str
    source: str
    label: str
    generator: str | None
    title: str | None
    split: str | None
    text: str
    id: str | None = None  # used as the row id
    decoding: str | None = None
    attack: str | None = None
    spans: Spans = ()  # of `text`
    row: Row | None = None  # set if the record is a row of a corpus


def parse_record(
    record: Record, columns: Mapping[str, Columns], default_source: str, resolver: LabelResolver
) -> LabelledRecord | Unreadable:
    """Raise `InputError` for an unknown label or split."""
    values: dict[str, Any] = {
        role: next((record.fields[name] for name in names if name in record.fields), None)
        for role, names in columns.items()
    }
    text, cells = values["text"], {role: _format_value(value) for role, value in values.items()}
    cells |= {role: "" for role in _OPTIONAL_ROLES if cells[role] in MISSING_VALUES}
    if detail := _find_malformation(text, cells):
        return create_malformed_record(record, detail, text)
    try:
        label, spans = _parse_label(record, cells["label"], text, resolver)
    except AnnotationError as error:
        return create_malformed_record(record, str(error), text)
    if cells["split"] and cells["split"].lower() not in SPLIT_ALIASES:
        raise InputError(f"{record.location}: unknown split `{cells['split']}`. Use {', '.join(SPLITS)}.")
    source = cells["source"] or default_source
    return LabelledRecord(
        article_key=f"{source}/{cells['source_id']}" if cells["source_id"] else compute_source_id(text),
        source_id=cells["source_id"],
        related_id=cells["source_id"] or cells["article_id"] or cells["id"],
        original_id=cells["source_id"] or cells["id"] or record.default_id,
        location=record.location,
        source=source,
        label=label,
        generator=None if label == HUMAN else cells["generator"] or UNKNOWN_GENERATOR,
        title=cells["title"] or None,
        split=SPLIT_ALIASES.get(cells["split"].lower()),
        text=text,
        spans=spans,
    )


def create_malformed_record(record: Record, detail: str, text: Any) -> Unreadable:
    raw_text = text[:1000] if isinstance(text, str) else ""
    return Unreadable(record.file, record.location, record.default_id, "malformed", detail, raw_text)


def _format_value(value: Any) -> str:
    """A composite id, such as MongoDB's `{"$oid": ...}`, still identifies an article."""
    cell = convert_cell(value)
    return str(value) if cell is None else cell.strip()


def _find_malformation(text: Any, cells: dict[str, str]) -> str | None:
    if not isinstance(text, str):
        return "it has no text"
    if len(cells["text"]) > MAX_TEXT_CHARACTERS:
        return f"its text is over {MAX_TEXT_CHARACTERS:,} characters"
    if re.search("[\ud800-\udfff]", "".join(cells.values())):
        return "it has half of a surrogate pair"
    return None


def _parse_label(record: Record, name: str, text: str, resolver: LabelResolver) -> tuple[str, Spans]:
    # With `--text-column raw_text`, the offsets in a corpus row still refer to its `text`.
    has_other_text = "raw_text" in record.fields and record.fields.get("text", text) != text
    spans = () if has_other_text else parse_spans(record.fields, text, resolver, record.location)
    if not name and not spans:
        raise AnnotationError("it has no `label`")
    if spans and resolver.is_machine_placeholder(name):
        return classify_spans(name.lower(), spans, resolver, record.location)
    return classify_spans(resolver.resolve_label(name, record.location), spans, resolver, record.location)
