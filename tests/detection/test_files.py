import io
import json
import zipfile
from pathlib import Path
from random import Random

import pytest

from hero_data import InputError, detect
from hero_data.detection.records import InputRecord, assign_unique_ids
from hero_data.sources.documents import Document
from tests.tiny import generate_text

pytest.importorskip("torch", reason="requires the `train` extra")

MODEL = Path(__file__).parents[1] / "fixtures/format-1/model"
TEXT = generate_text("generated", 96)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(contents):
    for name, content in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def format_records(*ids):
    return "".join(json.dumps({"id": id, "text": TEXT}) + "\n" for id in ids)


def test_detect_qualifies_only_repeated_ids():
    write_files(
        {"a/essay.txt": TEXT, "b/essay.txt": TEXT, "note.txt": TEXT, "rows.jsonl": format_records(7, 8, 7)}
    )
    paths = ["a/essay.txt", "b/essay.txt", "note.txt", "rows.jsonl", "a/essay.txt"]
    assert [prediction.id for prediction in detect(MODEL, paths)] == [
        "essay (a/essay.txt)",
        "essay (b/essay.txt)",
        "note",
        "7 (rows.jsonl, line 1)",
        "8",
        "7 (rows.jsonl, line 3)",
        "essay (a/essay.txt) #2",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_assign_unique_ids_preserves_unique_ids(seed):
    rng = Random(seed)
    ids = rng.choices(["a", "b", "a (x)", "a (x) #2", "a (x) #3", "a (x) (x)"], k=7)
    inputs = [InputRecord(Document(id, "", "", "", True), "x", rng.random() < 0.3) for id in ids]
    record_ids = [entry.id for entry in inputs if not entry.is_placeholder]
    new_ids = [document.id for document in assign_unique_ids(inputs)]
    assert len(set(new_ids)) == len(ids)
    for entry, id in zip(inputs, new_ids, strict=True):
        assert id == entry.id or entry.is_placeholder or record_ids.count(entry.id) > 1


def test_detect_command_reports_every_file_of_directory(command):
    write_files(
        {
            "in/.DS_Store": "",
            "in/README.md": TEXT,
            "in/bad.txt": b"caf\xe9 au lait",
            "in/corrupt.zip": "PK",
            "in/cut.jsonl": format_records("first") + '{"text": "The',
            "in/empty.jsonl": "",
            "in/essay.pdf": "%PDF",
            "in/sub/essay.txt": TEXT,
        }
    )
    with zipfile.ZipFile("in/texts.zip", "w") as archive:
        archive.writestr("one.txt", TEXT)
        archive.writestr("two.png", "")
    result = command("detect", MODEL, "in")
    expected_reasons = {
        "README.md": "skipped",
        "bad.txt": "not utf-8",
        "corrupt.zip": "cannot be read",
        "first": None,
        "cut.jsonl": "line 2: truncated",
        "empty.jsonl": "no records",
        "essay.pdf": "corrupt",
        "sub/essay": None,
        "texts.zip/one": None,
        "texts.zip/two.png": "skipped",
    }
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["id"] for line in lines] == list(expected_reasons)
    for line, reason in zip(lines, expected_reasons.values(), strict=True):
        assert line["flagged"] if reason is None else reason in line["reason"]
    assert result.status == 2 and "Unreadable files: 4" in result.err


def test_detect_reads_every_row_of_tab_separated_text_file():
    write_files({"rows.txt": f"key\ttext\na\t{TEXT}\nb\t{TEXT}\n", "essay.html": f"<p>{TEXT}</p>"})
    predictions = detect(MODEL, ["rows.txt", "essay.html"], id_column="key")
    assert [(prediction.id, prediction.reason) for prediction in predictions] == [
        ("a", None),
        ("b", None),
        ("essay", None),
    ]


def test_detect_raises_error_of_only_input():
    write_files({"rows.csv": "a,b\n1,2\n"})
    with pytest.raises(InputError, match="no text column"):
        list(detect(MODEL, "rows.csv"))


def test_detect_applies_format_and_id_column_to_glob():
    write_files({"[a]/1.data": f"key,text\nx,{TEXT}\n", "[a]/2.txt": TEXT})
    assert [p.id for p in detect(MODEL, "[a]/1*", "csv", id_column="key")] == ["x"]
    assert [p.id for p in detect(MODEL, "[a]/*.txt", id_column="key")] == ["2"]


@pytest.mark.parametrize(
    ("content", "encoding", "option"),
    [
        (format_records("a", "b"), "utf-8-sig", "utf-8"),
        (format_records("a", "b").replace("\n", "\r\n"), "utf-16", "utf-16"),
        (json.dumps([{"id": id, "text": TEXT} for id in "ab"], indent=2), "utf-8", "utf-8"),
    ],
    ids=["byte order mark", "UTF-16", "array"],
)
def test_detect_recognizes_json_on_standard_input(monkeypatch, content, encoding, option):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode(encoding))))
    assert [prediction.id for prediction in detect(MODEL, "-", encoding=option)] == ["a", "b"]


def test_detect_recognizes_json_lines_after_comment_on_standard_input(monkeypatch):
    content = f"# Exported today\n{format_records('a')}"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [(p.id, p.flagged) for p in detect(MODEL, "-")] == [("stdin:1", None), ("a", True)]
