import asyncio
import random
import shutil
import subprocess
import sys

import psutil

from tests.conftest import is_alive, wait_until
from tests.fake_server import make_completion, stall_after_responses

UNGUARDED_SCRIPT = """import sys, hero_data
print("started")
hero_data.build_corpus(*sys.argv[1:])
"""


def test_rows_are_identical_with_any_worker_count(project, tmp_path, monkeypatch):
    async def fail_some_prompts(call):
        await asyncio.sleep(random.random() / 200)
        return make_completion("...") if random.Random(call.prompt).random() < 0.1 else None

    project.server.handler = fail_some_prompts
    project.write_articles(4, sentence_count=12)
    project.generator["concurrency"] = 3
    project.settings |= {"languages": ["fr"], "attacks": ["homoglyph"]}
    results = []
    for worker_count in "013":
        monkeypatch.setenv("HERO_WORKERS", worker_count)
        project.out = tmp_path / worker_count
        project.build()
        results.append((project.read_rows(), [reject["id"] for reject in project.read_rejects()]))
    assert all(results[0]) and results[0] == results[1] == results[2]
    assert project.server.max_in_flight == 3
    expected_metadata = project.corpus.metadata
    shutil.rmtree(project.out / ".checkpoints")
    monkeypatch.setenv("HERO_WORKERS", "1")
    project.build()
    assert project.server.calls == [] and project.corpus.metadata == expected_metadata


def test_corpus_written_in_parts_has_same_records_and_totals(project, monkeypatch):
    project.write_articles(6)
    project.articles_file.write_text(project.articles_file.read_text() + '{"text": "Too short."}\n')
    project.build()
    expected_records, expected_metadata = (
        (project.read_rows(), project.read_rejects()),
        project.corpus.metadata,
    )
    monkeypatch.setattr("hero_data.corpus.shards.SHARD_SIZE", 20_000)
    results = []
    for worker_count in "02":
        monkeypatch.setenv("HERO_WORKERS", worker_count)
        (project.out / ".checkpoints/corpus").unlink()
        project.build()
        assert (project.read_rows(), project.read_rejects()) == expected_records
        results.append(project.corpus.metadata)
    changed_keys = {key for key, value in results[0].items() if value != expected_metadata[key]}
    assert results[0] == results[1] and changed_keys == {"fingerprint", "shards"}


def test_workers_do_not_import_script_and_exit_with_killed_build(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HERO_WORKERS", "2")
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    stall_after_responses(project.server, 5)
    command = [sys.executable, "-u", script, project.write_manifest(), project.out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as build:
        wait_until(lambda: len(project.server.completed_calls) == 5 or build.poll() is not None)
        pids = [child.pid for child in psutil.Process(build.pid).children(recursive=True)]
        build.kill()
        assert build.stdout.read() == "started\n" and len(pids) == 2
    wait_until(lambda: not any(map(is_alive, pids)), timeout=10)
