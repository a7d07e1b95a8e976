"""A rerun does only the work that an edit causes, and gives the result of a clean build."""

import json
import random
import shutil
from itertools import count, islice

import pytest

from hero_data.generation.chain import Chain
from hero_data.generation.completion import BucketState
from hero_data.pipeline.assembly import Assembler
from hero_data.pipeline.rerun import find_current_build
from hero_data.sources import article
from hero_data.sources.article import compute_source_id
from hero_data.sources.article_store import open_article_store
from tests.fake_server import generate_prose, make_completion

# Several articles share each bucket.
TEXTS = list(
    islice((text for seed in count() if compute_source_id(text := generate_prose(seed, 6)) < "02"), 6)
)


def write_texts(project, titles_by_index):
    records = (
        {"id": index, "title": title, "text": TEXTS[index]} for index, title in titles_by_index.items()
    )
    project.articles_file.write_text("\n".join(map(json.dumps, records)))


def count_calls(monkeypatch, owner, name):
    method, calls = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or method(*arguments))
    return calls


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


class Editor:
    """Each `edit_` method makes one random change to the inputs or the output directory of `project`."""

    def __init__(self, project, rng):
        self.project, self.rng, self.titles = project, rng, dict.fromkeys(range(3), "Town news")
        write_texts(project, self.titles)

    def choose_file(self, pattern):
        return self.rng.choice(sorted(path for path in self.project.out.glob(pattern) if path.is_file()))

    def flip_byte(self, path):
        content = bytearray(path.read_bytes())
        content[self.rng.randrange(len(content))] ^= 1
        path.write_bytes(content)

    def edit_articles(self):
        self.titles = {index: self.titles.get(index, "News") for index in self.rng.sample(range(6), 4)}
        write_texts(self.project, self.titles)

    def edit_title(self):
        self.titles[self.rng.choice(list(self.titles))] += " again"
        write_texts(self.project, self.titles)

    def edit_prompt(self):
        prompt = f"Paraphrase this, version {self.rng.randrange(100)}: {{text}}"
        self.project.settings["tasks"] = {"paraphrased": {"prompt": prompt}}

    def edit_gates(self):
        self.project.settings["gates"] = self.rng.choice(
            [{"attempts": 1}, {"min_fidelity": 1, "attempts": 2}]
        )

    def edit_generators(self):
        splits = self.rng.choice([["train"], ["train", "test"]])
        other = self.project.generator | {"name": "other", "revision": "2", "splits": splits}
        self.project.settings["generators"].insert(self.rng.randrange(2), other)

    def edit_postprocessing(self):
        changes = [{"match_lengths": False}, {"seed": 1}, {"bleu_bins": {"low_under": 0, "high_from": 1}}]
        self.project.settings |= self.rng.choice(changes)

    def edit_attacks(self):
        self.project.settings["attacks"] = [self.rng.choice(["paraphrase", "homoglyph"])]

    def edit_name(self):
        self.project.settings["note"] = "A note."

    def edit_shard(self):
        self.rng.choice([self.flip_byte, lambda path: path.unlink()])(self.choose_file("**/*.parquet"))

    def edit_checkpoints(self):
        self.flip_byte(self.choose_file(".checkpoints/records/*"))
        self.flip_byte(self.choose_file(".checkpoints/outcomes-*/*"))
        self.choose_file("data/*/*").unlink()

    def edit_document(self):
        (
            self.project.out / self.rng.choice(["README.md", "report.html", "audit.json", "corpus.json"])
        ).unlink()

    def edit_response_in_place(self):
        for path in self.project.out.glob("answers/*/00/*.jsonl"):
            path.write_bytes(path.read_bytes().replace(b"Monday", b"Friday"))

    def edit_cache_files(self):
        self.choose_file("answers/*/*/*.jsonl").unlink()


@pytest.mark.parametrize("seed", range(2))
def test_incremental_build_equals_clean_build_after_each_random_edit(project, tmp_path, seed):
    async def fail_some_prompts(call):
        is_failing = not call.is_probe and random.Random(call.prompt).random() < 0.15
        return make_completion("...") if is_failing else None

    project.server.handler = fail_some_prompts
    project.settings |= {"languages": ["es"], "passage_tokens": 40}
    editor, incremental_directory = Editor(project, random.Random(seed)), project.out
    project.build()
    names = [name for name in vars(Editor) if name.startswith("edit_")]
    for name in editor.rng.sample(names, len(names)):
        getattr(editor, name)()
        current_build = find_current_build(str(project.write_manifest()), str(project.out), None, False)
        project.build()
        assert not current_build or current_build.corpus == project.corpus, name
        project.out = tmp_path / name
        # `articles` has the splits of earlier builds, and `.hero-data` marks the directory as a corpus's.
        for part in ("answers", "articles"):
            shutil.copytree(incremental_directory / part, project.out / part)
        (project.out / "articles/index.json").unlink()
        (project.out / ".hero-data").touch()
        project.build()
        assert project.server.calls == [], name
        for file_name in ("corpus.json", "README.md", "report.html", "audit.json"):
            expected = (project.out / file_name).read_text()
            assert (incremental_directory / file_name).read_text() == expected, name
        project.out = incremental_directory
        assert project.read_rows()  # verifies each shard


def test_unchanged_rerun_opens_no_bucket_and_writes_no_file(project, monkeypatch):
    monkeypatch.setattr("hero_data.sources.fingerprint.MIN_FILE_AGE_SECONDS", 0)
    expected_output, expected_files = project.build().out, read_files(project.out)
    opened_buckets = count_calls(monkeypatch, BucketState, "__init__")
    project.generator |= {"base_url": project.server.url + "/"}
    assert project.build().out == expected_output
    assert not opened_buckets and read_files(project.out) == expected_files


@pytest.mark.parametrize(
    "name", ["edit_articles", "edit_prompt", "edit_name", "edit_shard", "edit_cache_files"]
)
def test_find_current_build_sends_and_publishes_nothing_after_edit(project, name):
    def find_build():
        return find_current_build(str(project.write_manifest()), str(project.out), None, False)

    editor = Editor(project, random.Random(0))
    assert find_build() is None and not project.out.exists()
    project.build()
    expected_corpus = project.corpus
    assert find_build().corpus == expected_corpus
    getattr(editor, name)()
    project.server.calls.clear()
    assert find_build() is None and project.server.calls == []
    assert json.loads((project.out / "corpus.json").read_text()) == expected_corpus.metadata


def test_added_article_does_not_repeat_work_of_its_bucket(project, monkeypatch):
    write_texts(project, dict.fromkeys(range(5), "Town news"))
    project.build()
    gated, assembled = (
        count_calls(monkeypatch, *method)
        for method in [(Chain, "find_failure"), (Assembler, "_assemble_article")]
    )
    write_texts(project, dict.fromkeys(range(6), "Town news"))
    project.build()
    # One finished article is replayed too, to find a prompt for health probes.
    assert (len(project.server.list_tasks()), len(gated), len(assembled)) == (11, 22, 1)


def test_copied_corpus_is_not_gated_again(project, tmp_path, monkeypatch):
    project.build()
    gated = count_calls(monkeypatch, Chain, "find_failure")
    project.out = shutil.copytree(project.out, tmp_path / "copy")
    project.build()
    assert not gated and len(project.read_rows()) == 24


def test_changed_code_invalidates_checkpoints(project, monkeypatch):
    project.build()
    gated = count_calls(monkeypatch, Chain, "find_failure")
    monkeypatch.setattr("hero_data.generation.completion.compute_code_fingerprint", lambda: "another release")
    project.build()
    assert len(gated) == 33 and project.server.calls == []


def test_new_revision_of_embedding_model_invalidates_checkpoints(
    project, tmp_path, tiny_embedding_model, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    project.settings["gates"], repository = (
        {"embedding_model": "town/words"},
        tmp_path / "hub/models--town--words",
    )
    (repository / "refs").mkdir(parents=True)
    gated, gated_counts = count_calls(monkeypatch, Chain, "find_failure"), []
    for commit in ("a" * 40, "a" * 40, "b" * 40):
        shutil.copytree(tiny_embedding_model, repository / "snapshots" / commit, dirs_exist_ok=True)
        (repository / "refs/main").write_text(commit)
        gated.clear()
        project.build()
        gated_counts.append(len(gated))
    assert gated_counts[1:] == [0, 33]


def test_removed_article_and_generator_leave_no_checkpoint(project):
    project.settings["generators"].append(project.generator | {"name": "other", "revision": "2"})
    project.build()
    del project.settings["generators"][1]
    project.write_articles(1)
    (project.out / ".checkpoints/.assessments.0a1b2c3d.partial").touch()
    project.build()
    assert len(list(project.out.glob(".checkpoints/*/*"))) == 2
    file_names = {path.name for path in project.out.glob(".checkpoints/*") if path.is_file()}
    assert file_names == {"assessments", "corpus", "report"}


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_other_bucket_length_retains_responses_and_splits(project, monkeypatch, protocol):
    monkeypatch.setattr("hero_data.generation.response_writer.FLUSH_INTERVAL_SECONDS", 0.01)
    project.out, project.settings["languages"], rows = f"{protocol}://{project.out}", [], []
    for article_count, digit_count in enumerate([3, 2, 4, 3], start=2):
        monkeypatch.setattr(article, "MAX_MEAN_BUCKET_ARTICLES", article_count / 16**digit_count)
        write_texts(project, dict.fromkeys(range(article_count), "Town news"))
        project.build()
        store = open_article_store(project.out)
        assert store.bucket_digits == digit_count and len(list(store.directory.glob("0*"))) == len(
            store.buckets
        )
        assert len(project.server.list_tasks()) == (3 if rows else 6)
        previous_rows, rows = rows, project.read_rows()
        assert len(rows) == 4 * article_count and all(row in rows for row in previous_rows)
