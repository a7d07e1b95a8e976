"""Excel and OpenDocument workbooks, which are loaded into memory."""

import io

from python_calamine import CalamineError, CalamineWorkbook

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.columns import create_column_error
from hero_data.sources.files import File
from hero_data.sources.readers.header import MAX_HEADER_ROW, find_header, is_blank, map_cells, parse_header
from hero_data.sources.record import Columns, Record, Records


def read_excel(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    try:
        with file.open_binary() as stream:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        if config.sheet and config.sheet not in workbook.sheet_names:
            raise InputError(f"{file}: no sheet `{config.sheet}`. Sheets: {', '.join(workbook.sheet_names)}.")
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in ([config.sheet] if config.sheet else workbook.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"{file}: truncated, encrypted or not a spreadsheet ({error}).") from error
    matches = {name: find_header(rows[:MAX_HEADER_ROW], expected_columns) for name, rows in sheets.items()}
    tables = {name: header_index for name, header_index in matches.items() if header_index is not None}
    if not tables:
        first_row = next((row for rows in sheets.values() for row in rows if not is_blank(row)), [])
        raise create_column_error(file, "text", expected_columns, first_row)
    if len(tables) > 1:
        raise InputError(f"{file}: sheets {', '.join(tables)} have text columns. Set `sheet` (--sheet).")
    name, header_index = tables.popitem()
    header = parse_header(file, sheets[name][header_index], expected_columns)
    rows = ((i, row) for i, row in enumerate(sheets[name]) if i > header_index and not is_blank(row))
    for record_number, (row_index, row) in enumerate(rows, 1):
        yield Record(*file.locate_record("row", row_index + 1, record_number), map_cells(header, row))
