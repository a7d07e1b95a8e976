import csv

import pytest

from hero_data.errors import InputError
from hero_data.sources.documents import read_documents


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("preamble", ["", "Articles, March; all desks\n\n", "Content\n", "sep=;\n"])
def test_csv_detects_delimiter_and_ignores_preamble_and_blank_rows(source, delimiter, quoting, preamble):
    table = source.write_table(
        "a.csv", source.generate_rows(), delimiter=delimiter, quoting=quoting
    ).read_text()
    table = table.replace("\n", f"\n{delimiter * 2}\n\n", 1)
    path = source.write_file("a.csv", f"{preamble}{table}{delimiter * 2}\n")
    assert (source.read_rows(path), source.read_skipped(path)) == (source.generate_rows(), [])


def test_csv_accepts_custom_delimiter(source):
    assert (
        source.read_rows(source.write_table("a.csv", source.generate_rows(), delimiter="^"), delimiter="^")
        == source.generate_rows()
    )


def test_csv_reads_unquoted_tsv(source):
    texts = [
        '"Look," she said. ' + source.generate_text(1, 2).replace("\n\n", " "),
        source.generate_text(2, 2).replace("\n\n", " "),
    ]
    path = source.write_file("a.tsv", f"id\ttext\n1\t{texts[0]}\n2\t{texts[1]}\n")
    assert [row["text"] for row in source.read_rows(path)] == texts


def test_csv_reads_cell_larger_than_128_kb(source):
    text = source.generate_text(1, paragraph_count=600)
    assert len(text) > 2**17
    assert [document.text for document in read_documents(source.write_table("a.csv", [{"text": text}]))] == [
        text
    ]


@pytest.mark.parametrize(
    "row", ['9,Title,"a "stray" quote"', "9,Title,too,many,cells", "9,few", '9,Title,"left open']
)
def test_csv_skips_only_malformed_row(source, row):
    path = source.write_file(
        "a.csv",
        source.write_table("a.csv", source.generate_rows()).read_text().replace("\n", f"\n{row}\n", 1),
    )
    assert source.read_rows(path) == source.generate_rows()
    assert [(s.location, s.reason, s.raw_text) for s in source.read_skipped(path)] == [
        ("a.csv, line 2", "malformed", "")
    ]


def test_csv_fails_on_truncated_row(source):
    with pytest.raises(InputError, match="line 2: truncated"):
        source.read_rows(source.write_file("a.csv", "text,title,id\nThe mayor wat"))


def test_csv_fails_on_duplicate_text_column(source):
    with pytest.raises(InputError, match="two columns"):
        source.read_rows(source.write_file("a.csv", "text,Text\na,b\n"))
