"""Rows and rejects, and their Arrow schemas. Each field is a stored column."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, get_args

import pyarrow as pa

from hero_data.labels import HUMAN
from hero_data.runtime.storage import compute_digest
from hero_data.sources.article import Skipped
from hero_data.text.spans import Span, Spans, build_spans


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordIdentity:
    """The columns that identify an expected row, whether it became a `Row` or a `Reject`."""

    id: str
    source_id: str | None  # null for a record that source filtering rejected
    original_id: str
    source: str
    split: str | None
    title: str | None
    label: str
    generator: str | None = None
    extent: float | None = None
    decoding: str | None = None
    attack: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Row(RecordIdentity):
    text: str
    raw_text: str
    pivot_text: str | None = None
    bleu: float | None = None
    bleu_bin: str | None = None
    fidelity: float | None = None
    title_inferred: bool = False
    sentences_asked: int | None = None
    sentences_written: int | None = None
    spans: Spans = ()  # tile `text`; if empty, `get_row_spans` supplies the default
    prompt_id: str | None = None
    edit_ratio: float | None = None
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reject(RecordIdentity):
    reason: str
    detail: str
    raw_text: str


type CorpusRecord = Row | Reject


def compute_row_id(
    source_id: str,
    label: str,
    generator: str | None = None,
    extent: float | None = None,
    decoding: str | None = None,
    attack: str | None = None,
) -> str:
    return compute_digest(source_id, label, generator, extent, decoding, attack)


def is_partial_extent(extent: float | None) -> bool:
    return extent is not None and extent < 1


def create_default_spans(text: str, label: str, extent: float | None) -> Spans:
    """Return one span that covers `text`, or none if an unknown part of it was rewritten."""
    return () if is_partial_extent(extent) else build_spans([(len(text), label)])


def get_row_spans(row: Row) -> Spans:
    return row.spans or create_default_spans(row.text, row.label, row.extent)


def encode_spans(spans: Spans) -> list[tuple[int, int, str]]:
    return [(span.start, span.end, span.label) for span in spans]


def decode_spans(cell: Iterable[Mapping[str, Any]]) -> Spans:
    """Convert a value of the `spans` column, as pyarrow returns it."""
    return tuple(Span(**values) for values in cell)


def reject_row(row: Row, reason: str, detail: str) -> Reject:
    identity = {column.name: getattr(row, column.name) for column in fields(RecordIdentity)}
    return Reject(**identity, reason=reason, detail=detail, raw_text=row.raw_text)


def convert_skipped_record(skipped: Skipped) -> Reject:
    return Reject(
        id=compute_digest(skipped.source, skipped.location),
        source_id=None,
        original_id=skipped.original_id,
        source=skipped.source,
        split=None,
        title=None,
        label=HUMAN,
        reason=skipped.reason,
        detail=f"{skipped.location}: {skipped.detail}",
        raw_text=skipped.raw_text,
    )


_SCALAR_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int32(), bool: pa.bool_()}
_LIST_TYPES = {
    "spans": pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "label": pa.string()})),
    # `datasets` cannot load Arrow's map type, so this is the list of entries that a map consists of.
    "metadata": pa.list_(pa.struct({"key": pa.string(), "value": pa.string()})),
}


def _build_arrow_field(name: str, annotation: Any) -> pa.Field:
    if name in _LIST_TYPES:
        return pa.field(name, _LIST_TYPES[name])
    value_type, *none_type = get_args(annotation) or (annotation,)
    return pa.field(name, _SCALAR_TYPES[value_type], nullable=bool(none_type))


ROW_SCHEMA = pa.schema(_build_arrow_field(column.name, column.type) for column in fields(Row))
REJECT_SCHEMA = pa.schema(_build_arrow_field(column.name, column.type) for column in fields(Reject))


def build_table(records: Sequence[CorpusRecord], schema: pa.Schema) -> pa.Table:
    """Convert rows with `ROW_SCHEMA`, or rejects with `REJECT_SCHEMA`."""
    columns = {name: [getattr(record, name) for record in records] for name in schema.names}
    if rows := [record for record in records if isinstance(record, Row)]:
        columns["spans"] = [encode_spans(get_row_spans(row)) for row in rows]
        columns["metadata"] = [list(row.metadata.items()) for row in rows]
    return pa.table(columns, schema=schema)
