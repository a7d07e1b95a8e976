import os
import subprocess
import sys

import datasets
import pytest
from upath import UPath

from hero_data import HeroError, InputError, export_corpus, report_corpus, verify_corpus
from hero_data.runtime import storage
from tests.corpus.records import REJECT, make_row, write_corpus
from tests.fake_hub import REPOSITORY, TOKEN, FakeHub

HUB_URL = f"hf://datasets/{REPOSITORY}"
FORMAT_1_CORPUS = UPath(__file__).parents[1] / "fixtures/format-1/corpus"


@pytest.fixture
def corpus_directory(tmp_path):
    directory = tmp_path / "corpus"
    write_corpus(directory, [make_row(1), make_row(2), make_row(3, "test"), REJECT])
    for name in ("answers/a.jsonl", "articles/ca.jsonl", "logs/engine.log", "sample/README.md", "notes.txt"):
        storage.write_text(UPath(directory / name), "private")
    return directory


@pytest.fixture
def out(tmp_path):
    return UPath(tmp_path / "out")


def read_files(directory):
    paths = (path for path in directory.fs.find(directory.path) if not path.endswith("/.lock"))
    return {path.removeprefix(f"{directory.path}/"): directory.fs.cat_file(path) for path in paths}


def list_published_names(corpus_directory):
    return {
        "README.md",
        "corpus.json",
        *(shard["path"] for shard in verify_corpus(corpus_directory).metadata["shards"]),
    }


def load_ids(directory):
    splits = datasets.load_dataset(str(directory), cache_dir=str(directory.parent / "cache"))
    return {split: list(rows["id"]) for split, rows in splits.items()}


def test_export_copies_only_publishable_files(corpus_directory, out, command):
    report_corpus(corpus_directory)
    result = command("export", corpus_directory, "--out", out)
    assert (result.status, result.out) == (0, f"{out}: exported 3 rows.\n")
    names = list_published_names(out) | {"report.html", "audit.json"}
    assert read_files(out) == {name: (corpus_directory / name).read_bytes() for name in names}
    assert load_ids(out) == {"train": ["row1", "row2"], "test": ["row3"]}


@pytest.mark.parametrize("is_remote", [False, True])
def test_export_replaces_predecessor_and_retains_other_files(corpus_directory, out, is_remote):
    out = UPath(f"memory://{out.parent.name}/out") if is_remote else out
    report_corpus(corpus_directory)
    export_corpus(corpus_directory, out)
    (out / "LICENSE").write_text("mine")
    write_corpus(corpus_directory, [make_row(4)])
    assert export_corpus(corpus_directory, out).rows().to_table()["id"].to_pylist() == ["row4"]
    assert read_files(out).keys() == list_published_names(out) | {"LICENSE"}


def test_export_replaces_other_corpus_only_with_overwrite(corpus_directory, out, tmp_path):
    export_corpus(corpus_directory, out)
    write_corpus(tmp_path / "other", [make_row(4)], name="other")
    with pytest.raises(InputError, match=r"another manifest, `town`.*--overwrite"):
        export_corpus(tmp_path / "other", out)
    export_corpus(tmp_path / "other", out, overwrite=True)
    assert verify_corpus(out).metadata["name"] == "other"


@pytest.mark.parametrize("name", ["notes.txt", "README.md", "corpus.json", ".hero-data"])
def test_export_refuses_foreign_directory(corpus_directory, out, name):
    storage.write_text(out / name, "{}")
    with pytest.raises(InputError, match="not modified"):
        export_corpus(corpus_directory, out, overwrite=True)
    assert [path.name for path in out.iterdir()] == [name]


def test_export_takes_edited_card_from_corpus_with_current_shards(corpus_directory, out):
    export_corpus(corpus_directory, out)
    card = (out / "README.md").read_text().replace("---\n", "---\nlicense: mit\n", 1) + "\nOur terms.\n"
    (out / "README.md").write_text(card)
    write_corpus(corpus_directory, [make_row(4)])
    files = read_files(out)
    with pytest.raises(InputError, match=r"README\.md: was edited"):
        export_corpus(corpus_directory, out)
    assert read_files(out) == files
    (out / "README.md").replace(corpus_directory / "README.md")
    for _ in range(2):
        export_corpus(corpus_directory, out)
    assert all(text in (out / "README.md").read_text() for text in ("license: mit", "Our terms."))
    assert load_ids(out) == {"train": ["row4"]}


@pytest.mark.parametrize("operation", ["write_json", "move_file"])
def test_export_recovers_from_interruption(corpus_directory, out, monkeypatch, operation):
    def raise_error(*arguments):
        raise OSError("No space left on device")

    export_corpus(corpus_directory, out)
    fingerprints = {verify_corpus(out).fingerprint, write_corpus(corpus_directory, [make_row(4)]).fingerprint}
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(storage, operation, raise_error)
        export_corpus(corpus_directory, out)
    assert verify_corpus(out).fingerprint in fingerprints
    export_corpus(corpus_directory, out)
    assert read_files(out).keys() == list_published_names(corpus_directory)


def test_export_refuses_corrupt_or_unredacted_corpus(corpus_directory, out):
    with pytest.raises(InputError, match=r"0\.1\.0"):
        export_corpus(FORMAT_1_CORPUS, out)
    next(corpus_directory.glob("data/train/*")).write_bytes(b"")
    with pytest.raises(HeroError, match="checksum mismatch"):
        export_corpus(corpus_directory, out)
    assert not out.exists()


@pytest.fixture
def hub():
    with FakeHub() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hub_command(hub, tmp_path):
    """A child process, because `huggingface_hub` reads HF_ENDPOINT when it is imported."""

    def run_command(*arguments, token=TOKEN):
        settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": token, "HF_HOME": str(tmp_path / "hf")}
        environment = os.environ | settings | {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
        command = [sys.executable, "-c", "from hero_data.cli.app import main; main()", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run_command


def test_hub_export_is_one_commit_to_private_repository(corpus_directory, out, hub, hub_command):
    assert hub_command("export", corpus_directory, "--out", HUB_URL).returncode == 0
    assert (hub.visibility, len(hub.commits)) == ("private", 2)
    hub.files["LICENSE"] = b"mine"
    write_corpus(corpus_directory, [make_row(4)])
    assert hub_command("export", corpus_directory, "--out", HUB_URL, "--public").returncode == 0
    assert (hub.visibility, len(hub.commits)) == ("private", 3)
    assert hub.files.keys() == list_published_names(corpus_directory) | {".gitattributes", "LICENSE"}
    assert "verified, with 1 rows" in hub_command("verify", HUB_URL).stdout
    for name, content in hub.files.items():
        with storage.write_atomically(out / name) as file:
            file.write(content)
    assert load_ids(out) == {"train": ["row4"]}


def test_hub_export_fails_after_concurrent_commit(corpus_directory, hub, hub_command):
    hub.on_upload = lambda: hub.commits.append(hub.files | {"README.md": b"mine"})
    result = hub_command("export", corpus_directory, "--out", HUB_URL, "--public")
    assert result.returncode == 1 and "A commit has happened since" in result.stderr
    assert (hub.visibility, hub.files["README.md"]) == ("public", b"mine")


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        (HUB_URL, TOKEN, "contains `train.csv`"),
        (HUB_URL, "hf_expired", "hf auth login"),
        (f"{HUB_URL}/v2", TOKEN, "expected hf://datasets/OWNER/NAME"),
    ],
)
def test_hub_export_names_cause_of_refusal(corpus_directory, hub, hub_command, url, token, message):
    hub.files["train.csv"] = b"mine"
    result = hub_command("export", corpus_directory, "--out", url, token=token)
    assert result.returncode and message in result.stderr and "Traceback" not in result.stderr
    assert len(hub.commits) == 1
