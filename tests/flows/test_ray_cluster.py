"""A real Ray cluster of two nodes, and a real S3 server, on this machine."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from hero_data.runtime.process import find_free_port
from hero_data.runtime.storage import resolve_location
from tests.conftest import wait_until
from tests.fake_server import stall_after_responses
from tests.flows.conftest import slow
from tests.tiny import make_backbone

pytestmark = slow
RAY = str(Path(sys.executable).with_name("ray"))


@pytest.fixture
def bucket(start_process, tmp_path, monkeypatch):
    weed = shutil.which("weed") or pytest.skip("needs SeaweedFS's `weed` on the PATH")
    ports = {name: find_free_port() for name in ("master", "volume", "filer", "s3")}
    flags = [f"-{name}.port={port}" for name, port in ports.items()]
    flags += [f"-{name}.port.grpc={find_free_port()}" for name in ports]
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3']}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tester")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "tester-secret")
    (tmp_path / "weed").mkdir()
    options = [
        "-s3",
        "-s3.port.iceberg=0",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={tmp_path / 'weed'}",
        "-master.volumeSizeLimitMB=64",
    ]
    start_process(weed, "server", *options, *flags, is_ready=lambda log: "S3 API Server" in log)
    path = resolve_location("s3://corpora")
    path.fs.mkdir("corpora")
    yield "s3://corpora"
    type(path.fs).clear_instance_cache()


@pytest.fixture
def cluster(start_process):
    """The address of a head node, and a function that adds a node."""
    port = find_free_port()
    flags = ["--block", "--num-cpus=1", "--num-gpus=1", "--node-ip-address=127.0.0.1"]
    flags += ["--disable-usage-stats", "--object-store-memory=100000000"]

    def start_node(*options):
        return start_process(
            RAY, "start", *flags, *options, is_ready=lambda log: "Ray runtime started" in log
        )

    start_node("--head", f"--port={port}", "--include-dashboard=false")
    return f"127.0.0.1:{port}", lambda: start_node(f"--address=127.0.0.1:{port}")


def build_baseline_rows(project):
    project.server.handler, project.out = None, project.manifest.with_name("single-process")
    project.build()
    return project.read_rows()


def test_killed_build_on_s3_resumes_and_is_readable_by_all_commands(project, engine, bucket, tmp_path):
    project.out = f"{bucket}/town"
    stall_after_responses(project.server, 12)
    build = project.spawn_build("--no-prefect")
    cache_directory = resolve_location(project.out) / "answers"

    def count_cached_responses():
        cache_directory.fs.invalidate_cache()
        return sum(path.read_bytes().count(b"\n") for path in cache_directory.glob("*/*/*.jsonl"))

    wait_until(lambda: count_cached_responses() == 12)
    assert "another process is writing here" in project.build(status=1).err
    build.kill()
    build.wait()
    project.server.handler = None
    project.build()
    assert len(project.server.list_tasks()) == 21
    project.settings["sources"][0]["splits"] = {"train": 1, "validation": 1, "test": 1}
    project.build()
    assert project.server.calls == []
    model, backbone = tmp_path / "detector", make_backbone(tmp_path / "backbone")
    for command in (
        ["report", project.out],
        ["train", project.out, "--out", model, "--backbone", backbone, "--epochs", 1],
        ["evaluate", model, project.out, "--out", tmp_path / "evaluation"],
    ):
        result = project.command(*command)
        assert result.status == 0, result.err
    assert project.read_rows() == build_baseline_rows(project)


def test_missing_or_invalid_ray_token_is_reported(project, cluster, tmp_path):
    address, _ = cluster
    environment = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_TOKEN"}
    for token in ({"HOME": str(tmp_path)}, {"RAY_AUTH_TOKEN": "another-cluster"}):
        build = project.spawn_build("--ray", address, env=environment | token)
        _, error = build.communicate(timeout=120)
        assert build.returncode == 1 and "RAY_AUTH_TOKEN" in error and "Traceback" not in error, error
    assert project.server.calls == []


def test_ray_cluster_finishes_on_s3_after_node_joins_and_is_killed(project, engine, bucket, cluster):
    address, add_node = cluster
    project.write_articles(8)
    project.out = f"{bucket}/town"
    project.generator["concurrency"] = 4
    stall_after_responses(project.server, 0)
    build = project.spawn_build("--ray", address)
    wait_until(lambda: project.server.in_flight == 4 or build.poll() is not None, 300)
    second_node = add_node()
    wait_until(lambda: project.server.in_flight == 8 or build.poll() is not None, 300)
    assert len(engine.starts) == 2, build.communicate()
    for process in psutil.Process(second_node.pid).children(recursive=True):
        if process.name().startswith(("ray", "gcs")):
            process.send_signal(signal.SIGKILL)
    project.server.handler = None
    _, error = build.communicate(timeout=400)
    assert build.returncode == 0, error
    assert len(engine.starts) == 3 and engine.has_exited()
    assert "Assembling" not in error  # The tasks have assembled every bucket.
    paths = list(resolve_location(project.out).glob("answers/*/*/*.jsonl"))
    assert len(paths) == len({path.parent.name for path in paths})
    assert project.read_rows() == build_baseline_rows(project)
