import json
import logging
import os
import secrets
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

from tests.fake_server import MODEL, FakeChatServer, write_articles

pytest_plugins = ["tests.detector_fixtures", "tests.embedding_fixtures"]
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Ray would otherwise depend on, or write, a token in the home directory.
os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()


@dataclass
class Result:
    status: int
    out: str
    err: str


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `hero-data` in this process."""
    from hero_data.cli.app import main

    def run_command(*arguments):
        log = logging.getLogger("hero_data")
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit_info:
            patch.setattr(sys, "argv", ["hero-data", *map(str, arguments)])
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(log, "handlers", [])
            patch.setattr(log, "propagate", True)
            main()
        return Result(exit_info.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def server():
    server = FakeChatServer()
    yield server
    server.stop_serving()


class Project:
    """A user's directory, with articles, a manifest for the fake server, and the corpus."""

    def __init__(self, directory, server, command):
        self.directory, self.server, self.command = directory, server, command
        self.out, self.manifest = directory / "out", directory / "manifest.yaml"
        self.articles_file = directory / "articles.jsonl"
        self.generator = {"name": "fake", "model": MODEL, "base_url": server.url}
        self.settings = {
            "name": "town",
            "sources": [{"name": "town", "path": "articles.jsonl"}],
            "generators": [self.generator],
        }
        self.processes = []
        self.write_articles(3)

    def write_articles(self, count, sentence_count=8):
        write_articles(self.articles_file, count, sentence_count)

    def write_manifest(self):
        self.manifest.write_text(yaml.safe_dump(self.settings))
        return self.manifest

    def build(self, *options, status=0):
        self.server.calls.clear()
        result = self.command("build", self.write_manifest(), "--out", self.out, "--no-prefect", *options)
        assert result.status == status, result.err
        return result

    def spawn_build(self, *options, **popen_options):
        """Start the build in a subprocess."""
        return self.spawn_command(
            "build", self.write_manifest(), "--out", self.out, *options, **popen_options
        )

    def spawn_command(self, *arguments, **popen_options):
        executable = Path(sys.executable).with_name("hero-data")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.processes.append(subprocess.Popen([executable, *arguments], **pipes, **popen_options))
        return self.processes[-1]

    @property
    def corpus(self):
        from hero_data import verify_corpus

        return verify_corpus(self.out)

    def read_rows(self, label=None):
        return [row for row in self.corpus.rows().to_table().to_pylist() if label in (None, row["label"])]

    def read_rejects(self):
        return self.corpus.rejects().to_table().to_pylist()

    def read_reject_reasons(self):
        return {(reject["label"], reject["reason"]) for reject in self.read_rejects()}


@pytest.fixture
def project(tmp_path, server, command):
    project = Project(tmp_path, server, command)
    yield project
    for process in project.processes:
        process.terminate()
        process.communicate(timeout=30)


class FakeEngine:
    def __init__(self, starts_file):
        self._starts_file = starts_file

    @property
    def starts(self):
        return [json.loads(line) for line in self._starts_file.read_text().splitlines()]

    @property
    def live_pids(self):
        return [pid for start in self.starts for pid in start["pids"] if is_alive(pid)]

    def has_exited(self):
        """SIGKILL is delivered asynchronously, so a process can outlive the call that sends it."""
        wait_until(lambda: not self.live_pids, timeout=5)
        return True


@pytest.fixture
def engine(project, tmp_path, monkeypatch):
    """Makes the project's build start a fake `vllm` as a managed server."""
    model, executable, starts_file = (tmp_path / name for name in ("model", "vllm", "starts.jsonl"))
    model.mkdir()
    (model / "config.json").write_text('{"max_position_embeddings": 8192}')
    (model / "generation_config.json").write_text('{"temperature": 0.9, "top_k": 20}')
    executable.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("fake_vllm.py")}" "$@"\n'
    )
    executable.chmod(0o755)
    starts_file.touch()
    monkeypatch.setenv("HERO_VLLM", str(executable))
    monkeypatch.setenv("FAKE_SERVER_URL", project.server.url)
    monkeypatch.setenv("ENGINE_STARTS", str(starts_file))
    del project.generator["base_url"]
    project.generator |= {"model": "./model", "tokenizer": "estimate"}
    return FakeEngine(starts_file)
