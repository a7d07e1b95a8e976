import bz2
import gzip
import json
import lzma
import random

import pyarrow as pa
import pytest

from hero_data.errors import InputError
from hero_data.sources.documents import read_documents
from hero_data.sources.formats import read_records

TABLE_FILES = ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.parquet", "a.xlsx"]
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
SPECIAL_STRINGS = [*"\",;\t|'\\\n{}[]é—“中😀\u2028", '""', "\n\n", "NaN", "null", "007", "1e5", "text", " a "]


@pytest.mark.parametrize("name", TABLE_FILES)
@pytest.mark.parametrize("seed", range(5))
def test_read_records_round_trips_special_characters(source, name, seed):
    rng = random.Random(seed)

    def generate_cell():
        return "x" + "".join(rng.choices(SPECIAL_STRINGS, k=rng.randrange(12))) + "y"

    columns = rng.sample(["id", "title", "text", "notes"], 4)
    rows = [{column: generate_cell() for column in columns} for _ in range(20)]
    path = source.write_table(name, rows)
    assert [record.fields for record in read_records(path)] == rows
    assert [(d.id, d.title, d.text) for d in read_documents(path)] == [
        (r["id"], r["title"], r["text"]) for r in rows
    ]


@pytest.mark.parametrize("name", TABLE_FILES)
def test_read_articles_round_trips_every_format(source, name):
    rows = source.generate_rows(8, start=random.Random(name).randrange(900))
    assert source.read_rows(source.write_table(name, rows)) == rows


@pytest.mark.parametrize("name", TABLE_FILES)
def test_read_normalizes_default_column_names(source, name):
    rows = [
        {" ID": row["id"], "HeadLine ": row["title"], "BODY": row["text"]} for row in source.generate_rows()
    ]
    assert source.read_rows(source.write_table(name, rows)) == source.generate_rows()


@pytest.mark.parametrize("name", TABLE_FILES)
def test_read_accepts_custom_column_names(source, name):
    path = source.write_table(
        name, [{"Key": r["id"], "Head": r["title"], "Full Story": r["text"]} for r in source.generate_rows()]
    )
    assert (
        source.read_rows(path, id_column="Key", title_column="head", text_column="Full Story")
        == source.generate_rows()
    )
    with pytest.raises(InputError, match=r"(?i)no text column.*full story.*`text_column`"):
        source.read_rows(path)
    with pytest.raises(InputError, match="no title column"):
        source.read_rows(path, text_column="Full Story", title_column="hed")


@pytest.mark.parametrize("name", TABLE_FILES)
def test_read_fails_on_truncated_file(source, name):
    path = source.write_table(name, source.generate_rows())
    with pytest.raises(InputError, match="truncated"):
        source.read_rows(source.write_file(name, path.read_bytes()[:-100]))


@pytest.mark.parametrize("name", [*TABLE_FILES, "a.txt", "a.md"])
def test_read_fails_on_empty_file(source, name):
    with pytest.raises(InputError, match=name):
        source.read_rows(source.write_file(name, ""))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_read_decompresses_file_and_fails_if_truncated(source, name, suffix):
    compressed = COMPRESSORS[suffix](source.write_table(name, source.generate_rows()).read_bytes())
    assert source.read_rows(source.write_file(f"{name}.{suffix}", compressed)) == source.generate_rows()
    with pytest.raises(InputError, match="truncated"):
        source.read_rows(source.write_file(f"{name}.{suffix}", compressed[:-20]))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_read_fails_on_invalid_compressed_data(source, suffix):
    with pytest.raises(InputError, match="corrupt"):
        source.read_rows(source.write_file(f"a.csv.{suffix}", "text\nNot compressed.\n"))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json", "a.jsonl"])
def test_read_formats_float_id_as_integer(source, name):
    assert (
        source.read_rows(source.write_table(name, [{"id": 7.0, "text": source.generate_text(1)}]))[0]["id"]
        == "7"
    )


def test_read_requires_format_for_unknown_suffix(source):
    path = source.write_file("a.dat", source.write_table("a.csv", source.generate_rows()).read_bytes())
    assert (
        source.read_rows(path, "csv")
        == source.read_rows(source.directory / "*.dat", "csv")
        == source.generate_rows()
    )
    for format in (None, "cvs"):
        with pytest.raises(InputError, match="`format`"):
            source.read_rows(path, format)


def test_read_command_prints_articles_and_skipped_records(source, command):
    path = source.write_table("a.csv", [*source.generate_rows(), {"id": "x", "title": "", "text": ""}])
    result = command("read", path)
    assert [json.loads(line) for line in result.out.splitlines()] == source.generate_rows()
    assert "(id x): empty" in result.err


def test_read_infers_title_for_placeholder_and_accepts_any_spelling_of_article_id(source):
    (row,) = source.read_rows(
        source.write_table("a.csv", [{"Article ID": "x", "title": "NA", "text": source.generate_text(1)}])
    )
    assert row["id"] == "x" and row["text"].startswith(row["title"])
