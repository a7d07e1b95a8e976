import openpyxl
import pytest

from hero_data.errors import InputError


def test_excel_requires_sheet_if_several_have_text(source):
    path = source.write_table("a.xlsx", source.generate_rows())
    workbook = openpyxl.load_workbook(path)
    workbook.active.insert_rows(1, 2)
    workbook.active["A1"] = "Export of March"
    workbook.create_sheet("Notes", 0).append(["Nothing here"])
    workbook.create_sheet("Empty")
    workbook.save(path)
    assert source.read_rows(path) == source.generate_rows()
    workbook.copy_worksheet(workbook["Sheet"])
    workbook.save(path)
    with pytest.raises(InputError, match="`sheet`"):
        source.read_rows(path)
    assert source.read_rows(path, sheet="Sheet") == source.generate_rows()
