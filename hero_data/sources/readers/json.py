"""JSON and JSON Lines, both streamed."""

import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import ijson

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.columns import create_column_error, normalize_keys
from hero_data.sources.files import File
from hero_data.sources.record import Columns, Record, Records, Unreadable, normalize_column_name

CHUNK_SIZE = 2**18
MAX_SEARCH_EVENTS = 5000

# The object keys that lead to a value. None represents an array element.
type JsonPath = list[str | None]


def read_jsonl(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    # Unlike orjson, this decoder preserves large integer ids and accepts the NaN that Python writes.
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    lines = enumerate(file.iter_text(config.encoding), 1)
    nonblank_lines = ((number, line) for number, line in lines if line.strip("\ufeff\x1a \t\r\n"))
    for record_number, (line_number, line) in enumerate(nonblank_lines, 1):
        position = file.locate_record("line", line_number, record_number)
        try:
            value = decoder.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            if record_number == 1 and line.strip() in ("[", "{"):
                raise InputError(f"{file}: not JSON Lines. Set `format: json` (--format json).") from error
            if not line.endswith("\n"):
                raise InputError(f"{file}, line {line_number}: truncated inside a record.") from error
            yield Unreadable(*position, "malformed", f"not valid JSON: {getattr(error, 'msg', error)}")
        else:
            yield _create_record(position, value)


def read_json(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    """Yield objects that are in an array, keyed by id or concatenated, at any nesting depth."""
    record_path = _find_record_path(file, config.encoding, expected_columns)
    builder, record_number = ijson.ObjectBuilder(), 0
    for path, event, value in _iter_events(file, config.encoding, len(record_path)):
        if len(path) < len(record_path) + (event == "map_key"):
            continue
        # As in JSON Lines, a fraction is a float, so that 1.1000000000000001 is 1.1.
        builder.event(event, float(value) if isinstance(value, Decimal) else value)
        if len(path) == len(record_path) and event not in ("start_map", "start_array"):
            item, builder = builder.value, ijson.ObjectBuilder()
            keys = map(normalize_column_name, item) if isinstance(item, dict) else ()
            if any(key in expected_columns for key in keys) or path[:-1] == record_path[:-1]:
                record_number += 1
                name, location, default_id = file.locate_record("record", record_number, record_number)
                yield _create_record((name, location, (path[-1] if path else None) or default_id), item)


def _find_record_path(file: File, encoding: str, expected_columns: Columns) -> JsonPath:
    """Return the path of the outermost object that has one of `expected_columns`."""
    candidates: list[JsonPath] = []
    actual_keys: dict[str, None] = {}
    for path, event, _ in islice(_iter_events(file, encoding, None), MAX_SEARCH_EVENTS):
        if path and path[-1] is not None and event != "map_key":
            actual_keys[path[-1]] = None
            if event in ("string", "null") and normalize_column_name(path[-1]) in expected_columns:
                candidates.append(path[:-1])
    if not candidates:
        raise create_column_error(file, "text", expected_columns, actual_keys)
    return min(candidates, key=len)


def _iter_events(file: File, encoding: str, record_depth: int | None) -> Iterator[tuple[JsonPath, str, Any]]:
    """Yield (path, event, value) from the parser. The record size limit applies at `record_depth`."""
    record_size = 0

    def iter_chunks() -> Iterator[bytes]:
        nonlocal record_size
        for chunk in file.iter_text(encoding, CHUNK_SIZE):
            file.check_record_size(record_size)
            record_size += len(chunk)
            yield chunk.encode()

    path: JsonPath = []
    try:
        stream = ijson.from_iter(iter_chunks())
        for event, value in ijson.basic_parse(stream, multiple_values=True, buf_size=CHUNK_SIZE):
            if event == "map_key":
                path[-1] = value
            elif event in ("end_map", "end_array"):
                path.pop()
            if record_depth is None or len(path) <= record_depth:
                record_size = 0
            yield path, event, value
            if event in ("start_map", "start_array"):
                path.append(None)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).replace("(right here) ------^", "").split())
        raise InputError(f"{file}: truncated or invalid JSON ({cause}).") from error


def _create_record(position: tuple[str, str, str], value: Any) -> Record | Unreadable:
    if isinstance(value, dict):
        return Record(*position, normalize_keys(value))
    return Unreadable(*position, "malformed", "not a JSON object")
