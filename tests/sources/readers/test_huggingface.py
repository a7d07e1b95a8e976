import sys

import pytest

from hero_data.errors import InputError


def test_huggingface_reads_one_split_or_all(source, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", source.directory / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    source.write_table("set/train.parquet", source.generate_rows(2))
    directory = source.write_table("set/test.parquet", source.generate_rows(1, start=2)).parent
    assert source.read_rows(directory, "huggingface") == source.generate_rows(3)
    assert source.read_rows(directory, "huggingface", hub_split="train") == source.generate_rows(2)
    with pytest.raises(InputError, match="train, test"):
        source.read_rows(directory, "huggingface", hub_split="dev")


def test_huggingface_error_names_missing_extra(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(InputError, match="`hub` extra"):
        source.read_rows("owner/name", "huggingface")
