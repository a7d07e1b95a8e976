import csv
import json
import shutil

import pytest

from hero_data import InputError, import_corpus, verify_corpus
from hero_data.labels import LabelInfo
from hero_data.text.spans import Span
from tests.corpus.records import make_row, write_corpus
from tests.pipeline.importing.records import create_record, read_rows_and_rejects

HUMAN = "The pier closed on Monday. Crews found “rot” in nine of its beams — and in the steps. "
MACHINE = "Officials expect the repairs to last until spring, and to cost more than planned. "
ENDING = "Boats will use the north wall."
TEXT = HUMAN + MACHINE + ENDING
START, END = len(HUMAN), len(HUMAN + MACHINE)
CLEANED_HUMAN = 'Crews found "rot" in nine of its beams - and in the steps. '


def list_segments(row):
    return [(row["text"][span["start"] : span["end"]], span["label"]) for span in row["spans"]]


@pytest.mark.parametrize("label", [None, "continued", "generated", "machine"])
@pytest.mark.parametrize("offset", [START, START - 1, float(START), str(START)])
def test_import_reads_machine_start(importer, label, offset):
    (row,), _ = importer([{"text": TEXT, "label": label, "machine_start": offset}])
    assert row["label"] == "continued"
    assert list_segments(row) == [(CLEANED_HUMAN, "human"), (MACHINE + ENDING, "continued")]


@pytest.mark.parametrize(
    "spans",
    [
        [{"start": START, "end": END, "label": "infilled"}],
        [{"start": START, "end": END, "label": "generated"}],
        [[END, len(TEXT), "Human"], [0, START, "human"], [START, END, "machine"]],
        [[START, END]],
        json.dumps([{"start": START, "end": END}]),
        f"[{{'start': {START}, 'end': {START + 9}, 'label': 'infilled'}}\n"
        f" {{'start': {START + 10}, 'end': {END}, 'label': infilled}}]",
    ],
)
def test_import_reads_spans(importer, spans):
    (row,), _ = importer([{"text": TEXT, "spans": spans}])
    assert row["label"] == "infilled"
    assert list_segments(row) == [(CLEANED_HUMAN, "human"), (MACHINE, "infilled"), (ENDING, "human")]


@pytest.mark.parametrize(
    "human",
    [
        f"Sure! Here is the article:\n\n{HUMAN}",
        f"# Officials expect the repairs\n\n{HUMAN.replace('nine', '**nine**')}\r\n\r\n\r\n",
        f"\ufeff  {HUMAN.replace('beams', 'be\u200bams')}",
    ],
)
@pytest.mark.parametrize("machine", [MACHINE, MACHINE.replace("Officials", "**Officials**")])
def test_import_maps_offsets_through_unwrapping(importer, human, machine):
    (row,), _ = importer([{"text": human + machine + ENDING, "machine_start": len(human)}])
    assert list_segments(row) == [(CLEANED_HUMAN, "human"), (MACHINE + ENDING, "continued")]


def test_import_retains_offset_inside_a_word(importer):
    (row,), _ = importer([{"text": TEXT, "machine_start": START + 3}])
    assert list_segments(row)[0] == (CLEANED_HUMAN + "Off", "human")


def test_import_counts_line_endings_in_a_csv_cell(tmp_path):
    human = HUMAN.replace(". ", ".\r\n")
    with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["Text", "Machine Start"], [human + MACHINE, len(human)]])
    (row,), _ = read_rows_and_rejects(import_corpus(tmp_path / "data.csv", tmp_path / "corpus").directory)
    assert list_segments(row)[0] == (CLEANED_HUMAN, "human")


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"machine_start": 0}, "generated"),
        ({"spans": [[0, START - 1], [START, len(TEXT)]]}, "generated"),
        ({"machine_start": len(TEXT)}, "human"),
        ({"machine_start": -1, "label": "human"}, "human"),
        ({"spans": [], "label": "polished"}, "polished"),
        ({"label": "Translated German"}, "translated_de"),
    ],
)
def test_import_gives_unmixed_text_one_span(importer, fields, label):
    (row,), _ = importer([{"text": TEXT} | fields])
    assert (row["label"], list_segments(row)) == (label, [(row["text"], label)])


def test_import_records_extent_of_partial_rewrite(importer):
    (row,), _ = importer([{"text": TEXT, "label": "paraphrased", "spans": [[START, END]]}])
    assert (row["label"], row["extent"]) == ("paraphrased", len(MACHINE) / len(TEXT))


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"machine_start": 999}, "`machine_start` is `999`"),
        ({"machine_start": 1.5}, "`machine_start` is `1.5`"),
        ({"machine_start": START, "label": "human"}, "it has a machine span"),
        ({"machine_start": len(TEXT), "label": "generated"}, "it has no machine span"),
        ({"label": "continued"}, "needs `spans` or `machine_start`"),
        ({"spans": [[0, 50], [40, 60]]}, "overlaps"),
        ({"spans": [[0, START, "human"], [START, END]]}, "no span covers"),
        ({"spans": [[START, len(TEXT) - 1]], "label": "continued"}, "ends in machine text"),
        ({"spans": [[60, 40]]}, "ends before it starts"),
        ({"spans": [{"start": 3}]}, "`spans.end`"),
        ({"spans": "[{"}, "not valid JSON"),
        ({"spans": 7}, "not a list"),
        ({"spans": [[0, 50, "polished"], [50, 60, "infilled"]]}, "several machine labels"),
    ],
)
def test_import_rejects_invalid_annotation(importer, fields, detail):
    _, (reject,) = importer([create_record(0), {"text": TEXT} | fields])
    assert reject["reason"] == "malformed" and detail in reject["detail"]


def test_import_rejects_seam_in_the_dropped_sentence(importer):
    _, (reject,) = importer([{"text": TEXT, "machine_start": 9}])
    assert reject["reason"] == "no_human_span"


def test_import_command_declares_classes(command, tmp_path):
    records = [create_record(0, "Plain English"), {"text": TEXT, "label": "7", "machine_start": START}]
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, records)))
    options = "--class plain_english=edited --class ending=generated:suffix --label 7=ending".split()
    assert command("import", tmp_path / "data.jsonl", "--out", tmp_path / "corpus", *options).status == 0
    assert verify_corpus(tmp_path / "corpus").labels == {
        "human": LabelInfo("human"),
        "plain_english": LabelInfo("edited", "human"),
        "ending": LabelInfo("generated", "human", "suffix"),
    }


@pytest.mark.parametrize(
    ("fields", "classes", "message"),
    [
        ({"label": "simplifed"}, {"simplified": "edited"}, "unknown label `simplifed`.*simplified"),
        ({"spans": [[START, END, "infiled"]]}, {}, "unknown label `infiled`"),
        ({"label": "human"}, {"simplified": "rewritten"}, "the kind must be"),
        ({"label": "human"}, {"polished": "generated"}, "bundled or reserved"),
        ({"label": "human"}, {"a/b": "edited"}, "invalid name"),
    ],
)
def test_import_fails_on_invalid_class(importer, fields, classes, message):
    with pytest.raises(InputError, match=message):
        importer([{"text": TEXT} | fields], classes=classes)


@pytest.fixture
def custom_corpus(tmp_path):
    spans = Span(0, START, "human"), Span(START, len(TEXT), "ending")
    columns = {"text": TEXT, "spans": spans, "prompt_id": "1", "metadata": {"desk": "city, 'north'"}}
    row = make_row(1, "test", label="ending", generator="writer", **columns)
    return write_corpus(
        tmp_path / "source", [row], labels={"ending": LabelInfo("generated", "human", "suffix")}
    )


@pytest.mark.parametrize("path", ["", "data", "data/*/*.parquet"])
def test_import_of_corpus_retains_its_classes_and_columns(custom_corpus, tmp_path, path):
    corpus = import_corpus(custom_corpus.directory / path, tmp_path / "copy", attacks=["zero_width_space"])
    (row, attacked_row), _ = read_rows_and_rejects(corpus.directory)
    assert [row] == custom_corpus.rows().to_table().to_pylist() and corpus.labels == custom_corpus.labels
    assert attacked_row["spans"][0]["end"] == 2 * START


def test_import_of_corpus_rows_in_csv_needs_their_classes(custom_corpus, tmp_path):
    (row,) = custom_corpus.rows().to_table().to_pylist()
    path = tmp_path / "rows.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([row, row.values(), (row | {"text": f"{TEXT} More."}).values()])
    with pytest.raises(InputError, match="unknown label `ending`"):
        import_corpus(path, tmp_path / "copy")
    shutil.copy(custom_corpus.directory / "corpus.json", tmp_path)
    rows, (reject,) = read_rows_and_rejects(import_corpus(path, tmp_path / "copy").directory)
    assert rows == [row] and "no span covers" in reject["detail"]
