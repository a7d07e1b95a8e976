"""Data in format version 1 must open in every later release. Never regenerate the fixture."""

import json
import shutil
from pathlib import Path

import pytest

from hero_data import verify_corpus
from hero_data.sources.article_store import open_article_store
from tests.paper_labels import LABELS

FIXTURE = Path(__file__).parent / "fixtures/format-1/corpus"


@pytest.fixture
def version_1_project(project):
    shutil.copytree(FIXTURE, project.out)
    project.write_articles(1, sentence_count=5)
    return project


def test_version_1_corpus_opens_with_all_rows():
    corpus = verify_corpus(FIXTURE)
    assert corpus.metadata["format_version"] == 1
    assert corpus.rows().to_table()["label"].to_pylist() == list(LABELS)


def test_version_1_response_cache_avoids_all_requests(version_1_project):
    version_1_project.build()
    assert version_1_project.server.calls == [] and len(version_1_project.read_rows()) == 8


def test_interrupted_migration_from_version_1_loses_nothing(version_1_project, tmp_path, monkeypatch):
    def copy_output_directory(_):
        """Each durable step ends with this call, so the copy is what a kill would leave."""
        snapshots.append(shutil.copytree(project.out, tmp_path / f"snapshot-{len(snapshots)}"))

    project, snapshots = version_1_project, []
    with monkeypatch.context() as patch:
        patch.setattr("hero_data.runtime.storage.sync_directory", copy_output_directory)
        project.build()
    expected_rows = project.read_rows()
    assert len(snapshots) > 10 and project.corpus.metadata["format_version"] == 2
    for project.out in snapshots:
        assert len(project.read_rows()) == 8
        project.build()
        assert project.server.calls == [] and project.read_rows() == expected_rows


def test_version_1_prepared_articles_open():
    store = open_article_store(FIXTURE)
    (article,), (skipped,) = store.read_articles(*store.buckets), store.read_skipped()
    assert article.source_id == verify_corpus(FIXTURE).rows().to_table()["source_id"][0].as_py()
    assert (skipped.location, skipped.reason) == ("articles.jsonl, line 2", "too_short")


def test_newer_response_cache_is_refused(version_1_project):
    (version_1_project.out / "answers" / "format.json").write_text(json.dumps({"format_version": 99}))
    assert "format version 99" in version_1_project.build(status=2).err
