import json

import pytest

from hero_data.sources.record import MAX_TEXT_CHARACTERS


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "open', "malformed"),
        ("[1]", "malformed"),
        ('{"title": "No text"}', "malformed"),
        ('{"text": ["a", "list"]}', "malformed"),
        ('{"text": NaN}', "empty"),
        ('{"text": "half \\ud83d"}', "damaged"),
        ('{"text": "%s"}' % ("a" * (MAX_TEXT_CHARACTERS + 1)), "too_large"),
    ],
    ids=lambda value: value[:20],
)
def test_jsonl_skips_only_invalid_line(source, line, reason):
    path = source.write_file(
        "a.jsonl", f"{line}\n{source.write_table('a.jsonl', source.generate_rows()).read_text()}"
    )
    assert source.read_rows(path) == source.generate_rows()
    assert [(item.location, item.reason) for item in source.read_skipped(path)] == [
        ("a.jsonl, line 1", reason)
    ]


@pytest.mark.parametrize(
    "layout",
    [
        lambda rows: json.dumps({"about": {"tags": ["x"]}, "content": rows}),
        lambda rows: json.dumps({"old": rows[:1], "new": rows[1:]}),
        lambda rows: json.dumps({row.pop("id"): row for row in rows}),
        lambda rows: json.dumps([{"photos": [{"text": "A caption"}], **row} for row in rows]),
        lambda rows: "\n".join(map(json.dumps, rows)),
    ],
)
def test_json_finds_records_in_any_wrapper(source, layout):
    path = source.write_file("a.json", layout(source.generate_rows()))
    assert (source.read_rows(path), source.read_skipped(path)) == (source.generate_rows(), [])
