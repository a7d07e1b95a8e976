import shutil
from pathlib import Path

import pytest

from hero_data import HeroError, InputError, verify_corpus
from hero_data.text.spans import Span
from tests.corpus.records import make_row, write_corpus


def replace_one_byte(shard):
    content = bytearray(shard.read_bytes())
    content[40] ^= 1
    shard.write_bytes(content)


@pytest.mark.parametrize(
    ("corrupt_shard", "expected_message"),
    [
        (replace_one_byte, "checksum mismatch"),
        (Path.unlink, "missing"),
        (lambda shard: shutil.copy(shard, shard.with_name("old.parquet")), "not listed"),
    ],
)
@pytest.mark.parametrize("subdirectory", ["data/train", "rejects"])
def test_verify_fails_on_corrupt_shard(
    corpus_directory, command, subdirectory, corrupt_shard, expected_message
):
    assert command("verify", corpus_directory).status == 0
    corrupt_shard(next((corpus_directory / subdirectory).iterdir()))
    result = command("verify", corpus_directory)
    assert result.status == 1 and expected_message in result.err and subdirectory in result.err


@pytest.mark.parametrize(
    ("records", "expected_message"),
    [
        ([make_row(1), make_row(2, "test", source_id="article1")], "in another split"),
        ([make_row(1), make_row(1)], "duplicate id"),
        ([make_row(1), make_row(2, spans=(Span(0, 3, "human"),))], "1 rows do not tile .* id row2"),
        ([make_row(1), make_row(2, label="robot")], "`robot` is not declared"),
        ([make_row(1), make_row(2, spans=(Span(0, 7, "robot"),))], "`robot` is not declared"),
        ([make_row(1)], "`ledger.records` is 2"),
    ],
)
def test_verify_fails_on_inconsistent_records(tmp_path, records, expected_message):
    write_corpus(tmp_path, records, ledger={"records": 2})
    with pytest.raises(HeroError, match=expected_message):
        verify_corpus(tmp_path)


def test_verify_reports_incomplete_build_without_metadata(corpus_directory):
    (corpus_directory / "corpus.json").unlink()
    with pytest.raises(InputError, match="incomplete"):
        verify_corpus(corpus_directory)
