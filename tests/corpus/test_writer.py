import datasets
import duckdb
import pyarrow.dataset

from hero_data import verify_corpus
from hero_data.corpus import shards
from tests.corpus.records import make_row, write_corpus


def test_shards_open_in_datasets_pyarrow_and_duckdb(corpus_directory, tmp_path):
    dataset = datasets.load_dataset(str(corpus_directory), cache_dir=tmp_path / "cache")
    assert dataset.num_rows == {"train": 2, "test": 1}
    assert pyarrow.dataset.dataset(corpus_directory / "data").count_rows() == 3
    assert duckdb.sql(f"select count(*) from '{corpus_directory}/data/*/*.parquet'").fetchall() == [(3,)]


def test_publish_invalidates_datasets_cache(corpus_directory, tmp_path):
    datasets.load_dataset(str(corpus_directory), cache_dir=tmp_path / "cache")
    write_corpus(corpus_directory, [make_row(4), make_row(5), make_row(6, "test")])
    dataset = datasets.load_dataset(str(corpus_directory), cache_dir=tmp_path / "cache")
    assert dataset["test"]["text"][0] == "Text 6."


def test_publish_splits_rows_into_ordered_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "ROW_GROUP_SIZE", 1000)
    monkeypatch.setattr(shards, "SHARD_SIZE", 3000)
    write_corpus(tmp_path, map(make_row, range(52)))
    corpus = verify_corpus(tmp_path)
    assert len(corpus.metadata["shards"]) == 4
    assert corpus.rows().to_table()["id"].to_pylist() == [f"row{index}" for index in range(52)]


def test_publish_preserves_user_files(corpus_directory):
    user_file = corpus_directory / "data" / "train" / "custom.parquet"
    user_file.write_text("User data.")
    write_corpus(corpus_directory, [make_row(4, "validation")])
    assert user_file.exists() and not (corpus_directory / "data" / "test").exists()
