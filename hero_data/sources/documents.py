"""Conversion of records to documents, which have an id, a title and a text."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.runtime.storage import Location
from hero_data.sources.columns import (
    ID_COLUMNS,
    TEXT_COLUMNS,
    TITLE_COLUMNS,
    create_column_error,
    format_column_names,
)
from hero_data.sources.files import File
from hero_data.sources.formats import create_config, find_source_files, read_file
from hero_data.sources.record import (
    MAX_TEXT_CHARACTERS,
    MISSING_VALUES,
    Columns,
    DocumentError,
    Record,
    Records,
    Unreadable,
    convert_cell,
    normalize_column_name,
    serialize_cell,
)

log = logging.getLogger(__name__)

MAX_RECORDS_WITHOUT_TEXT = 1000


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    title: str
    text: str
    location: str
    has_explicit_id: bool
    metadata: dict[str, str] = field(default_factory=dict, hash=False)
    crlf_text: str = field(default="", compare=False)  # the cell, if its line endings differ from `text`

    @property
    def original_text(self) -> str:
        return self.crlf_text or self.text


type Documents = Iterator[Document | Unreadable]


def read_documents(path: Location, format: str | None = None, **reader_options: Any) -> Documents:
    """Stream a document per record, without filtering by length or language and without deduplication."""
    config = create_config(ReaderConfig, path, format, reader_options)
    return iter_documents(config, find_source_files(config))


def iter_documents(
    config: ReaderConfig, files: list[File], keep_columns: Columns = (), *, reject_files: bool = False
) -> Documents:
    """With `reject_files`, a `DocumentError` is yielded as an `Unreadable`, and the other files are read."""
    overrides = {"id": config.id_column, "title": config.title_column, "text": config.text_column}
    columns = {"id": ID_COLUMNS, "title": TITLE_COLUMNS, "text": TEXT_COLUMNS}
    columns |= {role: (normalize_column_name(name),) for role, name in overrides.items() if name}
    actual_columns: dict[str, None] = {}
    for file in files:
        file_columns: dict[str, None] = {}
        records = read_file(file, config, TEXT_COLUMNS)
        records = _convert_document_error(file, records) if reject_files else records
        for record in _require_text_column(file, records, columns["text"]):
            if isinstance(record, Unreadable):
                yield record
            else:
                file_columns.update(dict.fromkeys(record.fields))
                yield _convert_record(record, columns, keep_columns)
        for name in keep_columns:
            if file_columns and normalize_column_name(name) not in file_columns:
                raise InputError(
                    f"{file}: no column `{name}`, which `keep_columns` lists. "
                    f"Actual columns: {format_column_names(file_columns)}."
                )
        actual_columns |= file_columns
    for role in ("id", "title"):
        if overrides[role] and actual_columns and columns[role][0] not in actual_columns:
            raise create_column_error(config.path, role, columns[role], actual_columns)


def _convert_document_error(file: File, records: Records) -> Records:
    try:
        yield from records
    except DocumentError as error:
        yield Unreadable(*file.locate_file(), error.reason, error.detail)


def _require_text_column(file: File, records: Records, expected_columns: Columns) -> Records:
    """Yield `records` unchanged. Raise `InputError` if none has one of `expected_columns`."""
    matches: list[str] = []
    actual_columns: list[str] | None = None
    for index, record in enumerate(records):
        if not matches and isinstance(record, Record):
            matches = [name for name in expected_columns if name in record.fields]
            actual_columns = list(record.fields)
            if len(matches) > 1:
                log.warning("%s: using column `%s`, not `%s`. Override: `text_column`.", file, *matches[:2])
            if not matches and index >= MAX_RECORDS_WITHOUT_TEXT:
                break
        yield record
    if not matches and actual_columns is not None:
        raise create_column_error(file, "text", expected_columns, actual_columns)


def _convert_record(
    record: Record, columns: dict[str, Columns], keep_columns: Columns
) -> Document | Unreadable:
    fields = record.fields
    names = {role: next((key for key in aliases if key in fields), "") for role, aliases in columns.items()}
    cells = {role: convert_cell(fields[name]) if name else "" for role, name in names.items()}
    explicit_id, title, text = (cells["id"] or "").strip(), cells["title"] or "", cells["text"] or ""
    title = "" if title.strip() in MISSING_VALUES else title
    position = record.file, record.location, explicit_id or record.default_id
    if not names["text"]:
        return Unreadable(*position, "malformed", f"no `{columns['text'][0]}` field")
    for role, cell in cells.items():
        if cell is None:
            detail = f"`{names[role]}` holds a {type(fields[names[role]]).__name__}, not text"
            return Unreadable(*position, "malformed", detail, text[:MAX_TEXT_CHARACTERS])
    if (size := len(text) + len(title)) > MAX_TEXT_CHARACTERS:
        detail = f"{size:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}"
        return Unreadable(*position, "too_large", detail, text[:1000])
    try:
        (explicit_id + title + text).encode()
    except UnicodeEncodeError:
        return Unreadable(*position, "damaged", "half of a surrogate pair", text)
    metadata = {name: serialize_cell(fields.get(normalize_column_name(name))) for name in keep_columns}
    crlf_text = cell if isinstance(cell := fields[names["text"]], str) and cell != text else ""
    return Document(
        explicit_id or record.default_id, title, text, record.location, bool(explicit_id), metadata, crlf_text
    )
