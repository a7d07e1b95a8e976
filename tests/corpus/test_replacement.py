"""What a build or an import may replace, and what it publishes."""

import json
import shutil
from pathlib import Path

import pytest

from hero_data import HeroError, report_corpus, verify_corpus
from hero_data.corpus.reader import open_corpus
from hero_data.runtime import storage
from tests.corpus.records import make_row, write_corpus
from tests.fake_server import MODEL, generate_prose
from tests.stored_files import iter_malformed_documents, read_files, write_files

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1/corpus"
PUBLISHED_FILES = ("corpus.json", "README.md", "report.html", "audit.json")


@pytest.fixture
def run_import(project):
    """Return a function that writes a labelled file with the articles `indices`, and imports it."""

    def import_file(name, indices=range(4), *options):
        records = [{"text": generate_prose(index, 8), "label": "human"} for index in indices]
        write_files(project.directory, {name: "\n".join(map(json.dumps, records)).encode()})
        return project.command("import", project.directory / name, "--out", project.out, *options)

    return import_file


def remove_location_digest(directory):
    """Release 0.1.0 recorded only the name of an imported file."""
    metadata = json.loads((directory / "corpus.json").read_text())
    del metadata["imported"]["location_digest"]
    (directory / "corpus.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize("is_first_release", [False, True])
@pytest.mark.parametrize("other_name", ["a/other.jsonl", "b/data.jsonl"])
def test_import_of_another_file_requires_overwrite(project, run_import, other_name, is_first_release):
    run_import("a/data.jsonl")
    if is_first_release:
        remove_location_digest(project.out)
    expected_files = read_files(project.out)
    result = run_import(other_name, range(10, 13))
    assert result.status == 2 and "--overwrite" in result.err and read_files(project.out) == expected_files
    assert run_import(other_name, range(10, 13), "--overwrite").status == 0 and len(project.read_rows()) == 3


def test_import_of_edited_or_moved_file_needs_no_flag(project, run_import):
    run_import("a/data.jsonl")
    assert run_import("a/data.jsonl", range(10, 15)).status == 0 and len(project.read_rows()) == 5
    assert run_import("b/data.jsonl", range(10, 16)).status == 0 and len(project.read_rows()) == 6
    remove_location_digest(project.out)
    assert run_import("b/data.jsonl", range(10, 17)).status == 0 and len(project.read_rows()) == 7


def test_build_and_import_replace_each_other_only_with_overwrite(project, run_import):
    run_import("town.jsonl")
    expected_files = read_files(project.out)
    assert "imported from another file" in project.build(status=2).err
    assert read_files(project.out) == expected_files and project.server.calls == []
    project.build("--overwrite")
    expected_files = read_files(project.out)
    assert "built from another manifest" in run_import("town.jsonl").err
    assert read_files(project.out) == expected_files
    assert run_import("town.jsonl", range(4), "--overwrite").status == 0 and len(project.read_rows()) == 4


def test_build_of_renamed_manifest_requires_overwrite(project):
    project.build()
    expected_files = read_files(project.out)
    project.settings["name"] = "city"
    assert "another manifest, `town`" in project.build(status=2).err
    assert read_files(project.out) == expected_files
    project.build("--overwrite")
    assert project.corpus.metadata["name"] == "city" and project.server.calls == []


def test_smaller_limit_publishes_sample_and_retains_corpus(project):
    project.write_articles(4)
    project.build("--limit", 2)
    project.build("--limit", 3)
    assert len(project.read_rows()) == 24 and not (project.out / "sample").exists()
    project.build()
    expected_files = read_files(project.out)
    project.generator["sampling"] = {"temperature": 0.1}
    summary = project.build("--limit", 1).out
    assert read_files(project.out).items() >= expected_files.items()
    assert verify_corpus(project.out / "sample").rows().count_rows() == 8
    assert f"Corpus: {project.out}/sample" in summary and "was not modified" in summary
    project.build()
    assert len(project.server.list_tasks()) == 3 * 11 and len(project.read_rows()) == 32
    project.build("--limit", 1, "--overwrite")
    assert len(project.read_rows()) == 8


def test_sample_does_not_replace_user_directory(project):
    project.build()
    write_files(project.out, {"sample/README.md": b"Notes."})
    assert "not a hero-data corpus" in project.build("--limit", 1, status=2).err
    assert read_files(project.out / "sample") == {"README.md": b"Notes."}


def test_error_for_sample_of_another_manifest_does_not_suggest_overwrite(project):
    """With --limit, --overwrite would replace the full corpus instead of the sample."""
    project.build()
    project.build("--limit", 1)
    project.settings["name"] = "city"
    project.build("--overwrite")
    expected_files = read_files(project.out)
    message = project.build("--limit", 1, status=2).err
    assert "Move or remove" in message and "--overwrite" not in message
    assert read_files(project.out) == expected_files


def test_build_and_report_retain_edited_and_added_files(project):
    project.build()
    user_files = {
        "README.md": (project.out / "README.md").read_bytes().replace(b"# town", b"# Our town"),
        "report.html": b"<p>Notes.</p>",
        "audit.json": b"[]",
        "data/train/0123456789abcdef-00000.parquet": b"A shard of another corpus.",
    }
    write_files(project.out, user_files)
    project.write_articles(4)
    assert "described in its report.hero-data.html" in project.build("--overwrite").out
    assert project.command("report", project.out).out == f"{project.out}/report.hero-data.html\n"
    assert read_files(project.out).items() >= user_files.items()
    assert open_corpus(project.out).fingerprint in (project.out / "README.hero-data.md").read_text()


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [("", ""), ("language:", "license: mit\nlanguage:"), ("## Sources", "Ours.\n\n## Sources")],
)
def test_first_release_card_is_replaced_unless_edited(tmp_path, old_text, new_text):
    card_path = shutil.copytree(FIXTURE, tmp_path / "corpus") / "README.md"
    card_path.write_text(card := card_path.read_text().replace(old_text, new_text))
    write_corpus(card_path.parent, [make_row(1)])
    assert (card_path.read_text() == card) == bool(new_text)


def test_first_release_report_is_replaced(corpus_directory):
    report_corpus(corpus_directory)
    report_path = corpus_directory / "report.html"
    report_path.write_text(report_path.read_text().rpartition("\n<!--")[0])
    write_corpus(corpus_directory, [make_row(1)])
    assert not report_path.exists()


def test_interrupted_publication_is_completed_by_next_reader(corpus_directory, monkeypatch):
    def fail_on_card(source, target, move_file=storage.move_file):
        if target.name == "README.md":
            raise OSError("Input/output error")
        move_file(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
        patch.setattr(storage, "move_file", fail_on_card)
        write_corpus(corpus_directory, [make_row(7)])
    assert verify_corpus(corpus_directory).rows().to_table()["id"].to_pylist() == ["row7"]


@pytest.mark.parametrize("name", ["corpus.json", "articles/index.json"])
def test_newer_format_is_refused_with_overwrite(project, run_import, name):
    shutil.copytree(FIXTURE, project.out)
    (project.out / name).write_text('{"format_version": 99}')
    expected_files = read_files(project.out)
    assert "format version 99" in project.build("--overwrite", status=2).err
    assert "format version 99" in run_import("a.jsonl", range(4), "--overwrite").err
    assert read_files(project.out) == expected_files


def test_corrupt_metadata_is_replaced_only_with_overwrite(project):
    shutil.copytree(FIXTURE, project.out)
    (project.out / "corpus.json").write_text("[]")
    assert "--overwrite" in project.build(status=2).err
    project.build("--overwrite")
    assert len(project.read_rows()) == 24


def test_malformed_metadata_is_read_or_reported(tmp_path):
    path = shutil.copytree(FIXTURE, tmp_path / "corpus") / "corpus.json"
    metadata = json.loads(path.read_text())
    metadata |= {
        "manifest": {"window_tokens": None},
        "prompts": {},
        "versions": {},
        "imported": {"file": "a"},
    }
    metadata["counts"] = {"rows": {"train": {"human": 8}}, "rejects": {"generated": {"empty": 1}}}
    error_count = 0
    for content in iter_malformed_documents(metadata, 4):
        path.write_text(content)
        for operation in (verify_corpus, report_corpus):
            try:
                operation(path.parent)
            except HeroError:
                error_count += 1
    assert error_count > 200


def test_published_files_have_no_path_address_or_request_extra(project, engine, monkeypatch):
    monkeypatch.setenv("PRIVATE_VARIABLE", "key")
    write_files(project.directory, {"private prompts/paraphrase.txt": b"Paraphrase this: {text}"})
    with project.articles_file.open("a") as file:
        file.write('{"id": "stub", "text": "Too short."}\n')
    project.generator["engine"] = {"executable": "./vllm", "args": ["--download-dir", "private-cache"]}
    hosted_generator = {
        "name": "hosted",
        "model": MODEL,
        "base_url": project.server.url,
        "api_key_env": "PRIVATE_VARIABLE",
        "extra_body": {"user": "private-account"},
    }
    project.settings |= {"prompts": "private prompts", "generators": [project.generator, hosted_generator]}
    project.build()
    contents = [(project.out / name).read_text() for name in PUBLISHED_FILES] + [str(project.read_rejects())]
    for content in contents:
        assert project.directory.name not in content and "127.0.0.1" not in content
        assert "private " not in content and "private-" not in content and "PRIVATE_" not in content
    manifest = project.corpus.metadata["manifest"]
    assert (manifest["sources"][0]["path"], manifest["generators"][0]["model"]) == ("articles.jsonl", "model")
    assert "/" not in manifest["gates"]["embedding_model"]
