"""The output directory guard and the compaction of responses, on a real S3 server on this machine."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest

from hero_data import verify_corpus
from hero_data.runtime import storage
from tests.corpus.records import make_row, write_corpus
from tests.flows.conftest import slow
from tests.flows.test_ray_cluster import bucket, build_baseline_rows  # noqa: F401

pytestmark = slow
# The arguments are the manifest, the output URL, and the response object before whose removal to exit.
KILL_DURING_COMPACTION = """import itertools, os, signal, sys, hero_data
from hero_data.generation import response_writer
from hero_data.runtime.storage import resolve_location

def kill_or_remove_file(path):
    if "/answers/" in path and next(removal_numbers) == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)
    remove_file(path)

os.environ["HERO_WORKERS"], removal_numbers = "0", itertools.count(1)
filesystem = resolve_location(sys.argv[2]).fs
remove_file, filesystem.rm_file = filesystem.rm_file, kill_or_remove_file
response_writer.FLUSH_INTERVAL_SECONDS = 0.01
hero_data.build_corpus(*sys.argv[1:3])
"""


def read_objects(filesystem, path):
    filesystem.invalidate_cache()
    return {name: filesystem.cat_file(name) for name in filesystem.find(path)}


def test_guard_protects_prefixes_and_bucket_roots(project, bucket, monkeypatch):  # noqa: F811
    filesystem = storage.resolve_location(bucket).fs
    filesystem.pipe({"corpora/data/train/thesis.txt": b"User data.", "corpora/town-notes": b"User data."})
    user_objects = read_objects(filesystem, "corpora")
    for project.out in (bucket, f"{bucket}/", f"{bucket}/data", f"{bucket}/data/", f"{bucket}/town-notes"):
        assert "Choose a new or empty directory" in project.build("--overwrite", status=2).err
    assert read_objects(filesystem, "corpora") == user_objects

    # The bucket has the name of a corpus's own subdirectory.
    filesystem.mkdir("data")
    project.out = "s3://data"
    assert "Next: hero-data" in project.build().out
    filesystem.pipe({"data/README.md": b"Notes.", "data/notes/a.txt": b"Notes."})
    project.write_articles(4)
    project.build()
    expected_objects = read_objects(filesystem, "data")
    assert expected_objects["data/README.md"] == expected_objects["data/notes/a.txt"] == b"Notes."
    project.build("--limit", 1)
    assert verify_corpus("s3://data/sample").rows().count_rows() == 8
    labelled_file = project.directory / "labelled.jsonl"
    labelled_file.write_text(json.dumps({"text": project.read_rows()[0]["raw_text"], "label": "human"}))
    assert "--overwrite" in project.command("import", labelled_file, "--out", project.out).err
    scores_file = project.directory / "scores.jsonl"
    scores_file.write_text(
        "\n".join(json.dumps({"id": row["id"], "score": 1}) for row in project.read_rows())
    )
    arguments = ["evaluate", scores_file, project.out, "--split", "train", "--samples", 0, "--out"]
    assert "not a hero-data evaluation" in project.command(*arguments, "s3://data").err
    assert [project.command(*arguments, f"{bucket}/evaluation").status for _ in range(2)] == [0, 0]
    assert len(read_objects(filesystem, "corpora/evaluation")) == 3
    assert read_objects(filesystem, "data").items() >= expected_objects.items()
    assert len(project.read_rows()) == 32

    def fail_on_card(source, target, move_file=storage.move_file):
        if target.name == "README.md":
            raise OSError("Connection reset")
        move_file(source, target)

    location = f"{bucket}/town [1]"
    write_corpus(location, [make_row(1)])
    with monkeypatch.context() as patch, pytest.raises(OSError, match="Connection reset"):
        patch.setattr(storage, "move_file", fail_on_card)
        write_corpus(location, [make_row(2)])
    assert verify_corpus(location).rows().to_table()["id"].to_pylist() == ["row2"]


def test_kill_during_compaction_loses_no_response(project, bucket):  # noqa: F811
    project.write_articles(1)
    project.out, project.generator["concurrency"] = f"{bucket}/town", 1
    project.server.handler = lambda _: asyncio.sleep(0.2)
    command = [sys.executable, "-c", KILL_DURING_COMPACTION, project.write_manifest(), project.out, "2"]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    filesystem = storage.resolve_location(bucket).fs
    assert sum(name.endswith(".jsonl") for name in read_objects(filesystem, "corpora/town/answers")) > 1
    project.build()
    assert project.server.calls == []
    objects = read_objects(filesystem, "corpora/town/answers")
    assert [content.count(b"\n") for name, content in objects.items() if name.endswith(".jsonl")] == [11]
    assert project.read_rows() == build_baseline_rows(project)
