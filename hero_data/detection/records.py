"""The records that `detect` reads: at least one per file, each with an id that is unique in the run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.runtime.storage import Location
from hero_data.sources import standard_input
from hero_data.sources.discovery import ListedFile
from hero_data.sources.documents import Document, Documents, iter_documents
from hero_data.sources.formats import create_config, list_source_files
from hero_data.sources.record import Unreadable
from hero_data.sources.spool import Spool


@dataclass(frozen=True)
class InputRecord:
    record: Document | Unreadable
    location: str  # unlike `record.location`, it includes the file's directory
    is_placeholder: bool = False  # for a file that is skipped, unreadable or without records
    error: InputError | None = None

    @property
    def id(self) -> str:
        return self.record.id if isinstance(self.record, Document) else self.record.default_id


def read_input_records(
    paths: Sequence[Location], format: str | None, reader_options: dict[str, Any]
) -> Iterator[InputRecord]:
    """Raise `InputError` now if a path denotes no file. A later read error becomes a record."""
    streams = []
    for path in paths:
        if path == "-":
            documents = standard_input.read_standard_input(format, **reader_options)
            streams.append(_convert_documents(documents, standard_input.NAME, standard_input.NAME))
        else:
            config = create_config(ReaderConfig, path, format, reader_options)
            streams += [_read_input_file(file, config) for file in list_source_files(config)]
    return chain.from_iterable(streams)


def assign_unique_ids(inputs: Spool[InputRecord]) -> Documents:
    """Yield the records. A repeated id becomes `ID (LOCATION)`, followed by ` #N` if that repeats too."""
    id_counts = Counter(entry.id for entry in inputs if not entry.is_placeholder)
    used_ids, suffix_counts = set(id_counts), Counter[str]()
    for entry in inputs:
        id = entry.id
        if id in used_ids if entry.is_placeholder else id_counts[id] > 1:
            id = qualified_id = f"{id} ({entry.location})"
            while id in used_ids:
                suffix_counts[qualified_id] += 1
                id = f"{qualified_id} #{suffix_counts[qualified_id] + 1}"
        used_ids.add(id)
        record = entry.record
        yield replace(record, id=id) if isinstance(record, Document) else replace(record, default_id=id)


def _read_input_file(input_file: ListedFile, config: ReaderConfig) -> Iterator[InputRecord]:
    file = input_file.file
    if input_file.error:
        yield _create_error_placeholder(file.name, str(file), input_file.error)
    elif input_file.skip_reason:
        yield _create_placeholder(file.name, str(file), f"skipped: {input_file.skip_reason}")
    else:
        yield from _convert_documents(iter_documents(config, [file]), file.name, str(file))


def _convert_documents(documents: Documents, name: str, path: str) -> Iterator[InputRecord]:
    record = None
    try:
        for record in documents:
            yield InputRecord(record, path + record.location.removeprefix(name))
            if record.location == name:
                # The record is the entire file. Reading on would report that it lacks a table's `id_column`.
                return
    except InputError as error:
        yield _create_error_placeholder(name, path, error)
    else:
        if record is None:
            yield _create_placeholder(name, path, "it has no records")


def _create_placeholder(name: str, path: str, detail: str) -> InputRecord:
    return InputRecord(Unreadable(name, path, name, "malformed", detail), path, is_placeholder=True)


def _create_error_placeholder(name: str, path: str, error: InputError) -> InputRecord:
    detail = str(error).removeprefix(path).lstrip(":, ")
    return replace(_create_placeholder(name, path, detail), error=error)
