"""Skipped records are published in rejects/."""

import json

import pytest

from hero_data.sources.record import MAX_TEXT_CHARACTERS

EMAIL = "jo@example.org"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"text,email\nHello,{EMAIL},extra\n"),
        ("a.csv", f'text,email\n"a "stray" quote",{EMAIL}\n'),
        ("a.csv", f"email,text\n{EMAIL}\n"),
        ("a.jsonl", f'{{"email": "{EMAIL}", "text": "open\n'),
        ("a.jsonl", f'["Hello", "{EMAIL}"]\n'),
        ("a.jsonl", f'{{"email": "{EMAIL}"}}\n{{"text": ""}}\n'),
        ("a.json", json.dumps([{"text": "Hello", "title": {"by": EMAIL}, "email": EMAIL}])),
        ("a.json", json.dumps([{"text": ""}, {"text": ["Hello"], "email": EMAIL}])),
        ("a.md", f"---\nemail: {EMAIL}\ntitle: Plan: B\n---\nHello"),
        ("a.md", f"---\nemail: {EMAIL}\n---\n{'a' * MAX_TEXT_CHARACTERS} b"),
    ],
    ids=lambda value: value[:30],
)
def test_skipped_record_contains_no_unread_column_or_local_path(source, name, content):
    source.write_file(f"desk/{name}", content)
    source.write_file("desk/valid.txt", source.generate_text(1))
    for path in ("desk", "desk/../desk/*"):
        skipped = source.read_skipped(source.directory / path)
        assert {"malformed", "too_large"} & {record.reason for record in skipped}
        assert EMAIL not in str(skipped) and source.directory.name not in str(skipped)


def test_skipped_visualnews_record_contains_no_absolute_path(source):
    article_path = source.write_file("origin/1.txt", source.generate_text(1))
    index = source.write_table(
        "origin/data.json", [{"article_path": p} for p in (str(article_path), "1.txt")]
    )
    (skipped,) = source.read_skipped(index, "visualnews")
    assert source.directory.name not in str(skipped)


def test_build_publishes_no_unread_column(project):
    project.articles_file.write_text(f'{{"email": "{EMAIL}"}}\n{project.articles_file.read_text()}')
    project.build()
    assert [reject["reason"] for reject in project.read_rejects() if EMAIL not in str(reject)] == [
        "malformed"
    ]
