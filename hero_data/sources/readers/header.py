"""Header detection for tabular formats."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

from hero_data.errors import InputError
from hero_data.sources.columns import ID_COLUMNS, TITLE_COLUMNS
from hero_data.sources.files import File
from hero_data.sources.record import Columns, normalize_column_name

MAX_HEADER_ROW = 30


def find_header(rows: Sequence[Sequence[Any]], expected_columns: Columns) -> int | None:
    """Return the index of the first row with an expected column and the maximum number of known columns."""
    known_columns = {*expected_columns, *TITLE_COLUMNS, *ID_COLUMNS}
    names = [{normalize_column_name(cell) for cell in row} for row in rows]
    candidates = [index for index, row in enumerate(names) if row.intersection(expected_columns)]
    return max(candidates, key=lambda index: len(names[index] & known_columns), default=None)


def parse_header(file: File, row: Sequence[Any], expected_columns: Columns) -> list[str]:
    names = [normalize_column_name(cell) for cell in row]
    while not names[-1]:
        names.pop()
    for name in (*expected_columns, *TITLE_COLUMNS, *ID_COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"{file}: two columns are named `{name}`. Rename one.")
    return names


def map_cells(header: list[str], cells: Sequence[Any]) -> dict[str, Any]:
    """Columns with one name and different cells give a list, so that neither is silently ignored."""
    fields: dict[str, Any] = {}
    for name, cell in zip(header, chain(cells, repeat("")), strict=False):
        if name and fields.setdefault(name, cell) != cell:
            fields[name] = [fields[name], cell]
    return fields


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)
