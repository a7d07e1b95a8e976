import json

import pytest

from hero_data.errors import InputError
from hero_data.sources.files import MAX_RECORD_CHARACTERS

TEXT_FILES = ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.txt", "a.md"]


def write_non_ascii_file(source, name):
    rows = [
        {"id": "007", "title": "Café", "text": source.generate_text(1) + " It was “naïve”."},
        *source.generate_rows(2, start=2),
    ]
    return (
        source.write_file(name, rows[0]["text"])
        if name.endswith(("txt", "md"))
        else source.write_table(name, rows)
    )


@pytest.mark.parametrize("name", TEXT_FILES)
@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: f"\n \n{text}\n\n",
        lambda text: text.rstrip(),
    ],
)
def test_read_ignores_byte_order_mark_and_line_endings(source, name, transform):
    path = write_non_ascii_file(source, name)
    expected = source.read_rows(path)
    assert source.read_rows(source.write_file(name, transform(path.read_text("utf-8")))) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.txt", "a.md"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_read_requires_explicit_non_utf8_encoding(source, name, encoding):
    path = write_non_ascii_file(source, name)
    expected = source.read_rows(path)
    source.write_file(name, path.read_text("utf-8").encode(encoding))
    with pytest.raises(InputError, match=r"not utf-8 text.*`encoding`"):
        source.read_rows(path)
    assert source.read_rows(path, encoding=encoding) == expected


def test_read_skips_article_decoded_with_wrong_encoding(source):
    (skipped,) = source.read_skipped(write_non_ascii_file(source, "a.csv"), encoding="latin-1")
    assert (skipped.original_id, skipped.reason) == ("007", "damaged")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.txt"])
def test_read_fails_on_record_above_size_limit(source, name):
    text = ("word " * 200 + "\n") * (MAX_RECORD_CHARACTERS // 900)
    content = {"a.csv": f'text\n"{text}"', "a.txt": text}.get(name) or json.dumps({"text": text})
    with pytest.raises(InputError, match=f"limit of {MAX_RECORD_CHARACTERS:,} characters"):
        source.read_rows(source.write_file(name, content))


def test_read_retains_different_texts_with_equal_ids(source):
    rows = [row | {"id": "1"} for row in source.generate_rows()]
    assert source.read_rows(source.write_table("a.csv", rows)) == rows
    keyed = ", ".join(f'"1": {json.dumps(row)}' for row in rows)
    assert source.read_rows(source.write_file("a.json", f"{{{keyed}}}")) == rows
