import json
import os
import random
from collections import Counter
from itertools import count

import pytest
from upath import UPath

from hero_data.errors import InputError
from hero_data.runtime import storage
from hero_data.sources.prepare import prepare_articles
from tests.sources.test_prepare import create_manifest, read_all_articles

FRACTIONS = {"train": 0.4, "validation": 0.3, "test": 0.3}
COUNTS = {"train": 4, "validation": 4, "test": 4}
BOTH_KINDS = pytest.mark.parametrize("splits", [FRACTIONS, COUNTS], ids=["fractions", "counts"])


class Newsroom:
    """Prepares rows in one output directory. The title identifies a story across its versions."""

    def __init__(self, source):
        self.source, self.directory = source, UPath(source.directory / "out")
        self.rows = source.generate_rows(12, start=500)

    def prepare_rows(self, rows, splits, limit=None, temporary_directory=None, **settings):
        manifest = create_manifest(self.source.write_table("a.jsonl", rows), splits=splits, **settings)
        self.articles = read_all_articles(
            prepare_articles(manifest, self.directory, limit, temporary_directory)
        )
        return {article.title: article.split for article in self.articles}

    def convert_to_version_0_1(self):
        (self.directory / "articles/retired.jsonl").unlink()
        for path in self.directory.glob("articles/??.jsonl"):
            rows = map(json.loads, path.read_text().splitlines())
            rows = [{key: value for key, value in row.items() if key != "split_settings"} for row in rows]
            path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def update_rows(rows, note="It rained."):
    return [row | {"id": f"0 {row['id']}", "text": f"{row['text']} {note}"} for row in rows]


@pytest.fixture
def newsroom(source, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Newsroom(source)


@BOTH_KINDS
@pytest.mark.parametrize("is_version_0_1", [False, True])
def test_prepare_prefers_prepared_copy_and_retains_split_of_edited_story(newsroom, splits, is_version_0_1):
    expected_splits, articles = newsroom.prepare_rows(newsroom.rows, splits), newsroom.articles
    if is_version_0_1:
        newsroom.convert_to_version_0_1()
    retitled_rows = [row | {"id": "0", "title": "Copy"} for row in newsroom.rows]
    newsroom.prepare_rows(retitled_rows + update_rows(newsroom.rows) + newsroom.rows, splits)
    assert newsroom.articles == articles
    if is_version_0_1:
        newsroom.convert_to_version_0_1()
    assert newsroom.prepare_rows(update_rows(newsroom.rows), splits) == expected_splits
    assert not set(articles) & set(newsroom.articles)


@BOTH_KINDS
def test_prepare_retains_split_of_rewritten_story_with_equal_id(newsroom, source, splits):
    expected_splits = newsroom.prepare_rows(newsroom.rows, splits)
    rewritten_rows = [row | {"text": source.generate_text(row["title"])} for row in newsroom.rows]
    assert newsroom.prepare_rows(rewritten_rows, splits) == expected_splits


@BOTH_KINDS
def test_prepare_into_temporary_directory_uses_splits_of_output_directory(newsroom, tmp_path, splits):
    expected_splits = newsroom.prepare_rows(newsroom.rows, splits)
    contents = {path: path.read_bytes() for path in newsroom.directory.glob("articles/*")}
    actual_splits = newsroom.prepare_rows(update_rows(newsroom.rows), splits, 9, UPath(tmp_path / "preview"))
    assert len(actual_splits) == 9 and actual_splits.items() < expected_splits.items()
    assert contents == {path: path.read_bytes() for path in newsroom.directory.glob("articles/*")}


@BOTH_KINDS
@pytest.mark.parametrize("seed", range(2))
def test_story_never_changes_split_in_any_sequence_of_builds(newsroom, source, splits, seed):
    rng, stories, first_splits = random.Random(seed), source.generate_rows(40), {}
    for step in range(8):
        rows = rng.sample(stories, 34)
        rows = rows[:20] + update_rows(rows[10:], f"Update {step}.")
        for title, split in newsroom.prepare_rows(rows, splits, rng.choice([None, None, 3])).items():
            assert first_splits.setdefault(title, split) == split


def test_split_counts_retain_prepared_articles_when_articles_are_added(newsroom, source):
    expected_splits = newsroom.prepare_rows(newsroom.rows, COUNTS)
    rows = source.generate_rows(30) + newsroom.rows
    assert newsroom.prepare_rows(rows, COUNTS) == expected_splits
    larger_splits = newsroom.prepare_rows(rows, COUNTS | {"test": 9})
    assert expected_splits.items() < larger_splits.items() and Counter(larger_splits.values())["test"] == 9


def test_split_counts_fail_rather_than_move_story(newsroom):
    newsroom.prepare_rows(newsroom.rows, COUNTS)
    with pytest.raises(InputError, match="requests 6 train articles, but only 4 have no other split"):
        newsroom.prepare_rows(newsroom.rows, {"train": 6, "validation": 4, "test": 2})


@pytest.mark.parametrize("is_version_0_1", [False, True])
@pytest.mark.parametrize(
    ("splits", "settings"),
    [(FRACTIONS, {"seed": 1}), (COUNTS, {"seed": 1}), (FRACTIONS, {"splits": {"test": 1.0}})],
)
def test_new_seed_or_fractions_assign_splits_again(newsroom, tmp_path, splits, settings, is_version_0_1):
    first_splits = newsroom.prepare_rows(newsroom.rows, splits)
    if is_version_0_1:
        newsroom.convert_to_version_0_1()
    second_splits = newsroom.prepare_rows(newsroom.rows, **{"splits": splits} | settings)
    newsroom.directory = UPath(tmp_path / "fresh")
    assert (
        first_splits != second_splits == newsroom.prepare_rows(newsroom.rows, **{"splits": splits} | settings)
    )


@pytest.mark.parametrize("write_count", [0, 1, 2, 7])
def test_interrupted_prepare_loses_no_split(newsroom, monkeypatch, write_count):
    expected_splits = newsroom.prepare_rows(newsroom.rows, FRACTIONS)
    write_atomically, write_indices = storage.write_atomically, count()

    def write_until_interrupt(path, **options):
        if next(write_indices) == write_count:
            raise KeyboardInterrupt
        return write_atomically(path, **options)

    monkeypatch.setattr(storage, "write_atomically", write_until_interrupt)
    with pytest.raises(KeyboardInterrupt):
        newsroom.prepare_rows(update_rows(newsroom.rows), FRACTIONS)
    assert newsroom.prepare_rows(update_rows(newsroom.rows, "It snowed."), FRACTIONS) == expected_splits


def test_build_sends_no_request_when_updated_copies_arrive(project):
    project.build()
    rows, lines = project.read_rows(), project.articles_file.read_text().splitlines()
    copies = [row | {"id": "0"} for row in update_rows(map(json.loads, lines))]
    project.articles_file.write_text("".join(f"{line}\n" for line in [*lines, *map(json.dumps, copies)]))
    project.build()
    assert (project.read_rows(), project.server.calls) == (rows, [])
