"""Rows of corpus format 1, read with the columns that format 2 added."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from hero_data.corpus.schema import ROW_SCHEMA, create_default_spans, encode_spans

_ADDED_COLUMNS = ("spans", "prompt_id", "edit_ratio", "metadata")
_SPAN_INPUTS = ("text", "label", "extent")
FORMAT_1_ROW_SCHEMA = pa.schema(field for field in ROW_SCHEMA if field.name not in _ADDED_COLUMNS)


class Format1Dataset(ds.FileSystemDataset):
    """Arrow reads a missing column as nulls. These three methods fill in `spans` and `metadata`."""

    def to_batches(self, columns: Sequence[str] | None = None, **options: Any) -> Iterator[pa.RecordBatch]:
        columns = list(ROW_SCHEMA.names if columns is None else columns)
        inputs = list(dict.fromkeys([*columns, *_SPAN_INPUTS])) if "spans" in columns else columns
        for batch in super().to_batches(columns=inputs, **options):
            yield _fill_columns(batch).select(columns)

    def to_table(self, columns: Sequence[str] | None = None, **options: Any) -> pa.Table:
        return pa.Table.from_batches(self.to_batches(columns, **options), _select_schema(columns))

    def head(self, num_rows: int, columns: Sequence[str] | None = None, **options: Any) -> pa.Table:
        table = _fill_columns(super().head(num_rows, **options))
        return table.select(_select_schema(columns).names)


def _select_schema(columns: Sequence[str] | None) -> pa.Schema:
    return ROW_SCHEMA if columns is None else pa.schema(map(ROW_SCHEMA.field, columns))


def _fill_columns(rows: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
    columns: dict[str, list[Any]] = {}
    if "metadata" in rows.schema.names:
        columns["metadata"] = [[]] * rows.num_rows
    if "spans" in rows.schema.names:
        spans = map(create_default_spans, *(rows[name].to_pylist() for name in _SPAN_INPUTS), strict=True)
        columns["spans"] = list(map(encode_spans, spans))
    for name, values in columns.items():
        field = ROW_SCHEMA.field(name)
        rows = rows.set_column(rows.schema.get_field_index(name), field, pa.array(values, field.type))
    return rows
