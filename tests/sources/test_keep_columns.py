import pytest
from upath import UPath

from hero_data.errors import InputError
from hero_data.manifest.schema import Manifest
from hero_data.manifest.source import Source
from hero_data.sources.prepare import prepare_articles
from hero_data.sources.read import read_articles


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_keep_columns_are_keyed_by_manifest_names(source, suffix):
    rows = source.generate_rows(2)
    rows[0] |= {" DESK ": "Sport", "Page": 7, "email": "jo@example.org"}
    rows[1] |= {" DESK ": None, "Page": 8, "email": "al@example.org"}
    articles = read_articles(source.write_table(f"a.{suffix}", rows), keep_columns=["Desk", "page"])
    expected = [{"Desk": "Sport", "page": "7"}, {"Desk": "", "page": "8"}]
    assert [article.metadata for article in articles] == expected


def test_keep_columns_accept_sparse_nested_and_corrupt_cells(source):
    rows = source.generate_rows(3)
    rows[1]["tags"], rows[2]["tags"] = ["café", 1], "\ud83d"
    articles = read_articles(source.write_table("a.jsonl", rows), keep_columns=["tags"])
    assert [article.metadata["tags"] for article in articles] == ["", '["café", 1]', r"\ud83d"]


def test_keep_columns_name_the_file_without_the_column(source):
    source.write_table("a.csv", [row | {"desk": "Sport"} for row in source.generate_rows()])
    source.write_table("b.csv", source.generate_rows(start=3))
    with pytest.raises(InputError, match=r"b\.csv: no column `desk`.*Actual columns: id, title, text"):
        list(read_articles(source.directory, keep_columns=["desk"]))


def test_source_dump_omits_empty_keep_columns():
    assert "keep_columns" not in Source(name="s", path="a.csv").model_dump()


def test_changed_keep_columns_preserve_splits_and_store_no_other_column(source, tmp_path):
    rows = [row | {"desk": "Sport", "email": "jo@example.org"} for row in source.generate_rows(12)]
    path, directory = source.write_table("a.csv", rows), UPath(tmp_path / "out")

    def prepare_source(keep_columns, limit=None):
        sources = [{"name": "s", "path": str(path), "keep_columns": keep_columns}]
        manifest = Manifest(name="m", sources=sources, generators=[{"name": "g", "model": "m"}])
        store = prepare_articles(manifest, directory, limit)
        return [article for bucket in store.buckets for article in store.read_articles(bucket)]

    before, after = prepare_source([]), prepare_source(["email"])
    assert [(a.source_id, a.split) for a in before] == [(a.source_id, a.split) for a in after]
    assert [article.metadata for article in after] == [{"email": "jo@example.org"}] * 12
    assert [article.metadata for article in prepare_source(["desk"], limit=2)] == [{"desk": "Sport"}] * 2
    assert not any("example.org" in file.read_text() for file in directory.rglob("*.json*"))
