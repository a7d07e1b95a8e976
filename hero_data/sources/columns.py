"""The default column names of a source, and lookup by column name."""

from collections.abc import Iterable, Mapping
from typing import Any

from hero_data.errors import InputError
from hero_data.sources.record import Columns, normalize_column_name

# In order of precedence.
TEXT_COLUMNS = ("text", "body", "content", "article")
TITLE_COLUMNS = ("title", "headline")
ID_COLUMNS = ("id", "article_id")


def normalize_keys(row: Mapping[Any, Any]) -> dict[str, Any]:
    fields = {normalize_column_name(key): cell for key, cell in row.items()}
    if len(fields) < len(row):
        # If `Text` and `text` collide, the already normalised key takes precedence in either order.
        fields.update((key, cell) for key, cell in row.items() if key in fields)
    return fields


def format_column_names(names: Iterable[object]) -> str:
    return ", ".join(str(name)[:40] for name in list(names)[:20]) or "none"


def create_column_error(file: object, role: str, expected: Columns, actual: Iterable[object]) -> InputError:
    return InputError(
        f"{file}: no {role} column. Expected {' or '.join(expected)}; "
        f"actual columns: {format_column_names(actual)}. Set `{role}_column` (--{role}-column)."
    )
