import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hero_data import InputError, report_corpus
from hero_data.corpus.queries import iter_batches
from hero_data.corpus.reader import open_corpus
from hero_data.corpus.schema import ROW_SCHEMA
from hero_data.labels import LabelInfo
from hero_data.manifest.tasks import get_paper_labels
from hero_data.text.spans import Span
from tests.corpus.records import make_row, write_corpus

FORMAT_1_CORPUS = Path(__file__).parents[1] / "fixtures/format-1/corpus"


def test_format_1_rows_have_the_added_columns():
    corpus = open_corpus(FORMAT_1_CORPUS)
    table = corpus.rows().to_table()
    assert table.schema == ROW_SCHEMA and corpus.rows().head(3) == table.slice(0, 3)
    for row in table.to_pylist():
        assert row["spans"] == [{"start": 0, "end": len(row["text"]), "label": row["label"]}]
        assert (row["prompt_id"], row["edit_ratio"], row["metadata"]) == (None, None, [])
    assert list(iter_batches(corpus, "train", ["spans"])) == [table.select(["spans"]).to_pydict()]
    assert corpus.rows("test").to_table(["spans"]).num_rows == 0
    assert list(corpus.labels.items()) == list(get_paper_labels().items())


def test_format_1_partly_paraphrased_row_has_no_spans(tmp_path):
    shutil.copytree(FORMAT_1_CORPUS, tmp_path, dirs_exist_ok=True)
    (shard,) = (tmp_path / "data/train").iterdir()
    table = pq.read_table(shard)
    rows = [row | {"extent": row["extent"] and 0.5} for row in table.to_pylist()]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), shard)
    rows = open_corpus(tmp_path).rows().to_table().to_pylist()
    assert [row["label"] for row in rows if not row["spans"]] == ["paraphrased"]
    assert report_corpus(tmp_path).rows == 8


def test_format_2_loads_with_datasets(tmp_path):
    datasets = pytest.importorskip("datasets")
    spans = Span(0, 5, "human"), Span(5, 7, "continued")
    write_corpus(
        tmp_path / "corpus", [make_row(1, label="continued", spans=spans, metadata={"desk": "city"})]
    )
    (row,) = datasets.load_dataset(str(tmp_path / "corpus"), cache_dir=str(tmp_path / "cache"))["train"]
    assert row["spans"][1] == {"start": 5, "end": 7, "label": "continued"}
    assert row["metadata"] == [{"key": "desk", "value": "city"}]


def test_corpus_json_declares_the_labels_in_order(tmp_path):
    labels = {"simplified": LabelInfo("edited", "human"), "abridged": LabelInfo("edited", "simplified")}
    rows = [make_row(1, label="abridged"), make_row(2, label="simplified"), make_row(3)]
    write_corpus(tmp_path, rows, labels=labels)
    corpus = open_corpus(tmp_path)
    assert corpus.labels == {"human": LabelInfo("human")} | labels
    assert [label for label, _, _ in corpus.count_labels()] == ["human", "simplified", "abridged"]
    assert "| abridged | edited | simplified | document | 1 | 0 |" in (tmp_path / "README.md").read_text()


def test_corpus_json_with_unknown_kind_is_corrupt(corpus_directory):
    path = corpus_directory / "corpus.json"
    path.write_text(path.read_text().replace('"kind": "human"', '"kind": "robot"'))
    with pytest.raises(InputError, match=r"labels\.human\.kind"):
        open_corpus(corpus_directory)
