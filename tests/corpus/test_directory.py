import json
import shutil

import pytest

from hero_data import InputError, verify_corpus
from tests.corpus.records import write_corpus


def test_newer_format_is_neither_read_nor_overwritten(corpus_directory):
    path = corpus_directory / "corpus.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 3}))
    for operation in (verify_corpus, lambda directory: write_corpus(directory, [])):
        with pytest.raises(InputError, match="format version 3"):
            operation(corpus_directory)


def test_build_rejects_directory_with_unrelated_files(project):
    (project.out / "data").mkdir(parents=True)
    (project.out / "data" / "thesis.txt").write_text("User data.")
    assert "not a hero-data corpus" in project.build(status=2).err
    assert [path.name for path in project.out.rglob("*")] == ["data", "thesis.txt"]


def test_build_rejects_source_inside_output_directory(project):
    project.build()
    shutil.copy(project.directory / "articles.jsonl", project.out / "articles" / "custom.jsonl")
    project.settings["sources"][0]["path"] = "out/articles/custom.jsonl"
    assert "is inside the output directory" in project.build(status=2).err
