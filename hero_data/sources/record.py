"""The records that readers yield, and conversion of their cells to text."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from hero_data.errors import InputError

# A longer text is rejected.
MAX_TEXT_CHARACTERS = 1_000_000
# R, pandas, spreadsheets and databases write these for a missing value.
MISSING_VALUES = frozenset(("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", r"\N"))
_WORD_SEPARATOR = re.compile(r"(?<=[a-z])[ ._-]+(?=[a-z])")
_COMPOUND_COLUMNS = {
    name.replace("_", ""): name
    for name in (
        "source_id",
        "article_id",
        "original_id",
        "raw_text",
        "sub_source",
        "repetition_penalty",
        "machine_start",
    )
}

type Columns = tuple[str, ...]
type Records = Iterator[Record | Unreadable]


@dataclass(frozen=True, slots=True)
class Record:
    file: str
    location: str
    default_id: str  # used if the record has no id
    fields: dict[str, Any]  # by normalised column name


@dataclass(frozen=True, slots=True)
class Unreadable:
    file: str
    location: str
    default_id: str
    reason: str
    detail: str
    raw_text: str = ""  # published in rejects/, so it is the text cell and never the unparsed record


class DocumentError(InputError):
    """A Word, PDF or HTML file has no readable text. In a source, it becomes a reject with `reason`."""

    def __init__(self, reason: str, detail: str, file: str = "") -> None:
        super().__init__(reason, detail, file)
        self.reason, self.detail, self.file = reason, detail, file

    def __str__(self) -> str:
        return f"{self.file}: {self.detail}."


@lru_cache(maxsize=1024, typed=True)
def normalize_column_name(name: object) -> str:
    """Ignore letter case and extra spaces. In a name that hero-data reads, also ignore word separators."""
    name = " ".join(str(name).replace("\ufeff", "").split()).lower()
    return _COMPOUND_COLUMNS.get(_WORD_SEPARATOR.sub("", name), name)


def convert_cell(cell: Any) -> str | None:
    """Return `cell` as text, or None if it is not a scalar."""
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n") if "\r" in cell else cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    # Spreadsheets and pandas store integers as floats.
    if isinstance(cell, float | Decimal) and math.isfinite(cell) and cell == int(cell):
        return str(int(cell))
    return str(cell) if isinstance(cell, int | float | Decimal | date | time | UUID) else None


def format_cell(cell: Any) -> str:
    """Return `cell` as an id or a name: stripped, and empty if it is not a scalar."""
    return (convert_cell(cell) or "").strip()


def serialize_cell(cell: Any) -> str:
    """Return any `cell` as storable text: a list or an object as JSON, with lone surrogates escaped."""
    if (text := convert_cell(cell)) is None:
        text = json.dumps(cell, ensure_ascii=False, default=str)
    return escape_surrogates(text.strip())


def escape_surrogates(text: str) -> str:
    """A lone surrogate cannot be stored or printed."""
    return text.encode(errors="backslashreplace").decode()
