"""CSV and TSV, with detection of the header row and the delimiter."""

import csv
from collections.abc import Iterator
from itertools import chain, islice, product

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.columns import create_column_error
from hero_data.sources.files import MAX_RECORD_CHARACTERS, File
from hero_data.sources.readers.header import MAX_HEADER_ROW, find_header, is_blank, map_cells, parse_header
from hero_data.sources.record import Columns, Record, Records, Unreadable

DELIMITERS = ",;\t|"


def read_csv(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = file.iter_text(config.encoding)
    prefix = list(islice(lines, MAX_HEADER_ROW))
    is_tsv = (config.format or file.suffix[1:]) == "tsv"
    delimiters = config.delimiter or ("\t" if is_tsv else "") + DELIMITERS
    candidates = list(product(range(len(prefix)), delimiters))
    rows = [next(csv.reader([prefix[i][:50_000]], delimiter=d, skipinitialspace=True)) for i, d in candidates]
    if (match := find_header(rows, expected_columns)) is None:
        if is_blank(prefix):
            raise InputError(f"{file}: empty.")
        first_row = max(rows[: len(delimiters)], key=len)
        raise create_column_error(file, "text", expected_columns, first_row)
    header = parse_header(file, rows[match], expected_columns)
    header_index, delimiter = candidates[match]
    lines = chain(prefix[header_index + 1 :], lines)
    body = _parse_rows(file, lines, header_index + 2, delimiter, len(header))
    min_cells = min(header.index(name) for name in expected_columns if name in header) + 1
    for record_number, (line_number, cells, text) in enumerate(body, 1):
        position = file.locate_record("line", line_number, record_number)
        if cells is None:
            detail = "a quote is left open, or is not doubled in a cell"
            yield Unreadable(*position, "malformed", detail)
        elif len(cells) < len(header) and not text.endswith("\n"):
            raise InputError(f"{file}, line {line_number}: truncated: the file ends inside a row.")
        elif len(cells) < min_cells or not is_blank(cells[len(header) :]):
            detail = f"{len(cells)} cells under a header of {len(header)}"
            yield Unreadable(*position, "malformed", detail)
        else:
            yield Record(*position, map_cells(header, cells))


def _parse_rows(
    file: File, lines: Iterator[str], line_number: int, delimiter: str, column_count: int
) -> Iterator[tuple[int, list[str] | None, str]]:
    """Yield each row's first line number, its cells (None if its quoting is invalid) and its raw text."""
    row_lines: list[str] = []
    pushback: list[str] = []

    def record_lines() -> Iterator[str]:
        row_size = 0
        while line := pushback.pop() if pushback else next(lines, ""):
            row_size = len(line) + (row_size if row_lines else 0)
            file.check_record_size(row_size, line_number)
            row_lines.append(line)
            yield line

    reader = csv.reader(record_lines(), delimiter=delimiter, skipinitialspace=not file.verbatim, strict=True)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            unquoted_rows = [line.rstrip("\n").split("\t") for line in row_lines]
            is_eof = "end of data" in str(error)
            is_tsv = delimiter == "\t" and all(len(row) == column_count > 1 for row in unquoted_rows)
            if is_tsv and (not is_eof or row_lines[-1].endswith("\n")):
                # Databases export TSV without quoting, so a quote character is part of the text.
                yield from ((line_number + i, row, row_lines[i]) for i, row in enumerate(unquoted_rows))
            elif is_eof:
                raise InputError(f"{file}, line {line_number}: truncated: unclosed quote.") from error
            else:
                if len(row_lines) > 1:
                    # An unclosed quote ends at the next row's first quote. That row is valid, so reparse it.
                    pushback.append(row_lines.pop())
                yield line_number, None, "".join(row_lines)
        else:
            if not is_blank(cells):
                yield line_number, cells, "".join(row_lines)
        line_number += len(row_lines)
        row_lines.clear()
