from operator import itemgetter
from pathlib import Path

import pyarrow.csv
import pytest

from hero_data import InputError, import_corpus, verify_corpus
from tests.pipeline.importing.records import create_record, read_rows_and_rejects

FORMAT_1_CORPUS = Path(__file__).parents[2] / "fixtures/format-1/corpus"


def read_sorted_rows(directory):
    return sorted(read_rows_and_rejects(directory)[0], key=itemgetter("id"))


@pytest.mark.parametrize("path", ["", "data", "data/*/*.parquet"])
def test_import_of_format_1_corpus_gives_equal_rows(tmp_path, path):
    corpus = import_corpus(FORMAT_1_CORPUS / path, tmp_path / "copy")
    assert read_sorted_rows(corpus.directory) == read_sorted_rows(FORMAT_1_CORPUS)
    assert not corpus.is_verbatim


def test_import_of_corpus_saved_as_csv_gives_equal_rows(tmp_path):
    pyarrow.csv.write_csv(
        verify_corpus(FORMAT_1_CORPUS).rows().to_table().drop_columns(["spans", "metadata"]),
        tmp_path / "rows.csv",
    )
    import_corpus(tmp_path / "rows.csv", tmp_path / "copy")
    assert read_sorted_rows(tmp_path / "copy") == read_sorted_rows(FORMAT_1_CORPUS)


@pytest.mark.parametrize("is_verbatim", [False, True])
def test_import_of_imported_corpus_retains_attacks_and_verbatim_flag(importer, tmp_path, is_verbatim):
    fields = {"source": "s", "model": "m"} | ({"sub_source": "x"} if is_verbatim else {})
    records = [create_record(n, label, **fields) for n in range(9) for label in ("human", "generated")]
    importer(records, splits={"train": 0.5, "test": 0.5}, attacks=["whitespace"], per_generator=0)
    assert import_corpus(tmp_path / "corpus", tmp_path / "copy", seed=1).is_verbatim == is_verbatim
    assert read_sorted_rows(tmp_path / "copy") == read_sorted_rows(tmp_path / "corpus")


def test_import_of_corpus_rows_without_split_assigns_one_per_source_id(importer):
    rows = [row | {"split": None} for row in read_sorted_rows(FORMAT_1_CORPUS)]
    imported_rows, _ = importer(rows, splits={"test": 1})
    assert sorted(imported_rows, key=itemgetter("id")) == [row | {"split": "test"} for row in rows]


def test_import_of_incomplete_corpus_fails(importer, tmp_path):
    importer([create_record(0)])
    (tmp_path / "corpus" / "corpus.json").unlink()
    with pytest.raises(InputError, match="incomplete"):
        import_corpus(tmp_path / "corpus", tmp_path / "copy")
