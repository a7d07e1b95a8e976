"""The deployments on a real Prefect server, under `serve` and under a process worker."""

import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from hero_data.runtime.process import find_free_port
from tests.conftest import wait_until
from tests.fake_server import stall_after_responses
from tests.flows.conftest import slow

pytestmark = slow
PREFECT = str(Path(sys.executable).with_name("prefect"))
FINAL_STATES = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


class PrefectApi:
    def __init__(self):
        self.port = str(find_free_port())
        self.url = f"http://127.0.0.1:{self.port}/api"
        self._client = httpx.Client(base_url=self.url, timeout=30)

    def send_request(self, path, body=None):
        """Retry, since a busy server closes idle connections and returns 503 for a locked database."""
        for _ in range(10):
            time.sleep(0.3)  # Polling would otherwise occupy the server's CPU.
            with suppress(httpx.TransportError):
                response = self._client.request("GET" if body is None else "POST", path, json=body)
                if not response.is_server_error:
                    return response.json()
        return {}

    def get_deployment_id(self, name):
        return self.send_request(f"/deployments/name/{name}/{name}").get("id")

    def start_run(self, name, **parameters):
        wait_until(lambda: self.get_deployment_id(name))
        values = {key: str(value) for key, value in parameters.items()}
        body = {"parameters": values, "idempotency_key": uuid.uuid4().hex}
        return self.send_request(f"/deployments/{self.get_deployment_id(name)}/create_flow_run", body)["id"]

    def cancel_run(self, run_id):
        self.send_request(f"/flow_runs/{run_id}/set_state", {"state": {"type": "CANCELLING"}})

    def list_runs(self):
        return self.send_request("/flow_runs/filter", {"sort": "EXPECTED_START_TIME_DESC"})

    def get_states(self, run_id):
        return {state["type"] for state in self.send_request(f"/flow_run_states/?flow_run_id={run_id}")}

    def wait_for_final_states(self, run_id):
        """Return every final state in the run's history."""
        wait_until(lambda: self.get_states(run_id) & FINAL_STATES, 180)
        return self.get_states(run_id) & FINAL_STATES

    def get_task_states(self, run_id):
        tasks = self.send_request("/task_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})
        return {task["name"]: task["state_type"] for task in tasks}

    def is_waiting_for_gpus(self, run_id):
        logs = self.send_request("/logs/filter", {"logs": {"flow_run_id": {"any_": [run_id]}}})
        return any(log["message"] == "Waiting for the GPUs" for log in logs)


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # The location of the GPU lock.
    return PrefectApi()


def run_prefect(*arguments):
    result = subprocess.run([PREFECT, *arguments], capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def start_serve(project, api):
    serve = project.spawn_command("serve", "--port", api.port, start_new_session=True)
    next(line for line in serve.stdout if "being served" in line)
    return serve


def start_stalled_build(project, api):
    project.server.calls.clear()
    stall_after_responses(project.server, 0)
    run_id = api.start_run("build-corpus", manifest=project.write_manifest(), out=project.out)
    wait_until(lambda: project.server.calls, 180)
    return run_id


def get_flow_process(engine):
    return psutil.Process(engine.starts[-1]["pids"][0]).parent()


def test_serve_shows_earlier_build_and_runs_deployment(project, api, prefect_home, tmp_path, monkeypatch):
    assert project.spawn_build("--limit", "1").wait(180) == 0
    # The address of a team's server, which neither `serve` nor its runs may use.
    with monkeypatch.context() as patch:
        patch.setenv("PREFECT_API_URL", project.server.url)
        start_serve(project, api)
    assert api.list_runs()[0]["parameters"]["out"] == str(project.out)
    second_serve = project.spawn_command("serve", "--port", str(find_free_port()))
    assert "Another `hero-data serve`" in second_serve.communicate(timeout=60)[1]
    parameters = ["-p", "manifest=manifest.yaml", "-p", "out=out"]
    assert "Completed" in run_prefect(
        "deployment", "run", "build-corpus/build-corpus", "--watch", *parameters
    )
    assert len(project.read_rows()) == 24
    assert not list(prefect_home.glob("prefect.db*"))


def test_cancelled_runs_under_serve_end_as_cancelled(project, engine, api, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", api.url)
    serve = start_serve(project, api)

    run_id = start_stalled_build(project, api)
    api.cancel_run(run_id)
    assert api.wait_for_final_states(run_id) == {"CANCELLED"} and engine.has_exited()
    wait_until(lambda: api.get_task_states(run_id).get("generate fake") == "CANCELLED")

    # `hero-data build` has no runner that would stop it.
    project.server.calls.clear()
    build = project.spawn_build()
    wait_until(lambda: project.server.calls, 180)
    api.cancel_run(run_id := api.list_runs()[0]["id"])
    assert api.wait_for_final_states(run_id) == {"CANCELLED"} and engine.has_exited()
    assert build.wait(60) == 1

    run_id = start_stalled_build(project, api)
    os.killpg(serve.pid, signal.SIGINT)  # Ctrl-C in a terminal.
    assert "Traceback" not in (error := serve.communicate(timeout=60)[1]), error
    assert engine.has_exited() and not Path("prefect.toml").exists()
    start_serve(project, api)
    assert api.wait_for_final_states(run_id) == {"CANCELLED"}


def test_worker_runs_one_deployment_at_a_time(project, engine, api, start_process, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "team"))
    monkeypatch.setenv("PREFECT_API_URL", api.url)
    monkeypatch.setenv("PREFECT_WORKER_QUERY_SECONDS", "2")
    monkeypatch.setenv("HERO_WORK_POOL", "gpus")
    server_options = ["--host", "127.0.0.1", "--port", api.port, "--no-ui"]
    start_process(PREFECT, "server", "start", *server_options, is_ready=lambda _: api.send_request("/health"))
    worker_options = ["--pool", "gpus", "--type", "process"]
    start_process(PREFECT, "worker", "start", *worker_options, is_ready=lambda log: "started" in log)
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", tmp_path)
    run_prefect("--no-prompt", "deploy", "--all")

    crashing_id = start_stalled_build(project, api)
    # With these missing inputs, a run that did not wait would fail at once.
    train_id = api.start_run("train-detector", corpus=tmp_path / "missing")
    evaluate_id = api.start_run("evaluate-detector", model=tmp_path / "missing")
    next_id = api.start_run("build-corpus", manifest=project.manifest, out=project.out)
    for run_id in (train_id, evaluate_id, next_id):
        wait_until(lambda run_id=run_id: api.is_waiting_for_gpus(run_id), 180)
        assert not api.get_states(run_id) & FINAL_STATES
    for run_id in (train_id, evaluate_id):
        api.cancel_run(run_id)
        assert api.wait_for_final_states(run_id) == {"CANCELLED"}

    assert len(engine.starts) == 1
    project.server.calls.clear()
    get_flow_process(engine).kill()
    assert api.wait_for_final_states(crashing_id) == {"CRASHED"}
    wait_until(lambda: len(engine.starts) == 2 and project.server.calls)
    assert engine.live_pids == engine.starts[1]["pids"]

    # Prefect alone records a crash if the run does not acknowledge the cancellation within a second.
    flow_process = get_flow_process(engine)
    flow_process.suspend()
    api.cancel_run(next_id)
    time.sleep(4)
    flow_process.resume()
    assert api.wait_for_final_states(next_id) == {"CANCELLED"} and engine.has_exited()
