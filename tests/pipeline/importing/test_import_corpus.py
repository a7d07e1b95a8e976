import os
from collections import Counter
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from hero_data.corpus.verify import verify_corpus
from hero_data.errors import InputError
from hero_data.sources.article import compute_source_id
from tests.pipeline.importing.records import create_record
from tests.tiny import generate_text


def test_import_unwraps_matches_lengths_and_assigns_one_split_per_article(importer):
    wrapped = [create_record(n, "generated", "g", word_count=160) for n in range(30)]
    wrapped = [item | {"text": f"Sure! Here is the article:\n\n{item['text']}"} for item in wrapped]
    rows, rejects = importer([*wrapped, *map(create_record, range(30))])
    assert not rejects and {row["split"] for row in rows} == {"train", "validation", "test"}
    for human, machine in zip(rows[::2], rows[1::2], strict=True):
        assert human["source_id"] == machine["source_id"] == compute_source_id(human["raw_text"])
        assert len(human["text"].split()) == len(machine["text"].split()) == 48
        assert machine["text"].split() == machine["raw_text"].split()[5 + 8 :][:48]


@pytest.mark.parametrize(
    ("name", "write_table"), [("a.csv", pyarrow.csv.write_csv), ("a.parquet", pq.write_table)]
)
def test_import_preserves_splits_of_hero_authors_layout(command, tmp_path, name, write_table):
    labels = ["human", "Machine-Generated", "translated_Chinese", "7"]
    write_table(
        pa.Table.from_pylist([create_record(0, label, "g", dataset="news", split="val") for label in labels]),
        tmp_path / name,
    )
    assert command("import", tmp_path / name, "--out", tmp_path / "c", "--label", "7=paraphrased").status == 0
    rows = verify_corpus(tmp_path / "c").rows("validation").to_table().to_pydict()
    assert rows["label"] == ["human", "generated", "paraphrased", "translated_zh"]
    assert rows["generator"] == [None, "g", "g", "g"] and set(rows["source"]) == {"news"}


@pytest.mark.parametrize("template", ["<think>I need a plan. It is brief.</think>{}", "{}<|im_end|>"])
def test_import_strips_reasoning_and_special_tokens_from_machine_text(importer, template):
    record = create_record(0, "generated", "g")
    (expected_row,), _ = importer([record])
    (row,), _ = importer([record | {"text": template.format(record["text"])}])
    assert row["text"] == expected_row["text"]


@pytest.mark.parametrize("markup", ["<think>stop</think>", "<|im_end|>"])
def test_import_retains_reasoning_tags_and_special_tokens_in_human_text(importer, markup):
    record, suffix = create_record(0), f"The sign reads {markup} in red. Nobody knows why."
    (row,), _ = importer([record | {"text": f"{record['text']} {suffix}"}])
    assert row["text"] == f"{record['text'].partition('. ')[2]} {suffix}"


def test_import_command_reads_only_selected_sheet(command, tmp_path):
    workbook, path = openpyxl.Workbook(), tmp_path / "labelled.xlsx"
    records = {name: create_record(name) for name in ("Draft", "Final")}
    for name, record in records.items():
        sheet = workbook.create_sheet(name)
        sheet.append(list(record))
        sheet.append(list(record.values()))
    workbook.save(path)
    assert command("import", path, "--out", tmp_path / "corpus", "--sheet", "Final").status == 0
    rows = verify_corpus(tmp_path / "corpus").rows().to_table()
    assert rows["raw_text"].to_pylist() == [records["Final"]["text"]]


def test_import_converts_each_record_to_row_or_reject(importer):
    malformed = ["{oops", {"text": "No label."}, {"label": "human", "text": [1]}]
    rows, rejects = importer(
        [
            create_record(0),
            create_record(0),
            create_record(0, "generated", word_count=10),
            create_record(1, text=""),
            *malformed,
        ]
    )
    assert [row["label"] for row in rows] == ["human"]
    assert Counter(reject["reason"] for reject in rejects) == {"duplicate": 1, "too_short": 2, "malformed": 3}


def test_import_accepts_custom_text_column(importer):
    rows, rejects = importer(
        [{"Body": generate_text("human", 64), "label": "human"}, {"body": "\ud800", "label": "human"}],
        text_column="BODY",
    )
    assert len(rows) == len(rejects) == 1


def test_import_restricts_held_out_generator_to_test_split(importer):
    rows, rejects = importer(
        [create_record(n, "generated", g) for n in range(30) for g in "ab"], hold_out=["b"]
    )
    assert {row["split"] for row in rows if row["generator"] == "b"} == {"test"}
    assert {(reject["generator"], reject["reason"]) for reject in rejects} == {("b", "held_out")}


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([create_record(0), create_record(1, "robot")], {}, "line 2: unknown label `robot`"),
        ([create_record(0, split="holdout")], {}, "unknown split"),
        (
            [create_record(0, split="train"), create_record(0, "generated", split="test")],
            {},
            "conflicting splits",
        ),
        (
            [create_record(0, split="train"), create_record(0, split="test", source_id="b")],
            {},
            "conflicting splits",
        ),
        ([{"text": "No label."}], {}, "no record has both"),
        (
            [create_record(0, "generated", "g")],
            {"hold_out": ["h"]},
            "no generator or source `h`, only data, g",
        ),
        ([create_record(0)], {"splits": {"train": 0.5}}, "add up to 1"),
        ([create_record(0)], {"labels": {"1": "robot"}}, "not a label"),
    ],
)
def test_import_rejects_invalid_input_before_writing(importer, tmp_path, records, options, message):
    with pytest.raises(InputError, match=message):
        importer(records, **options)
    assert not (tmp_path / "corpus").exists()


@pytest.mark.skipif(
    "HERO_TEST_DATA" not in os.environ, reason="HERO_TEST_DATA is not set to a directory of real data"
)
def test_import_strips_chat_preambles_from_real_data(importer):
    with pa.input_stream(Path(os.environ["HERO_TEST_DATA"]) / "biscope.jsonl.gz") as file:
        rows, _ = importer([line.decode() for line in file.read().splitlines()[::25]])
    assert len(rows) > 390 and not any(row["text"].startswith(("Here is a", "Sure")) for row in rows)
