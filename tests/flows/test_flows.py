"""The flows on a real Prefect server, and on a real Ray cluster."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from prefect.settings import temporary_settings

from hero_data.flows.local_server import CONFIG_FILE, CONFIG_HEADER, _create_server_environment
from hero_data.runtime.process import find_free_port
from tests.conftest import is_alive, wait_until
from tests.fake_server import stall_after_responses
from tests.flows.conftest import slow
from tests.tiny import make_corpus, make_rows


def wait_for_exit(build, status=0):
    out, error = build.communicate(timeout=240)
    assert build.returncode == status and "Traceback" not in error, error
    return out + error


def test_build_uses_private_database_and_records_no_api_key(project, prefect_home, tmp_path, monkeypatch):
    monkeypatch.setenv("GENERATOR_KEY", "sk-very-secret")
    project.generator["api_key_env"] = "GENERATOR_KEY"
    database_url = f"sqlite+aiosqlite:///{tmp_path}/custom.db"
    monkeypatch.setenv("PREFECT_API_DATABASE_CONNECTION_URL", database_url)
    Path(".env").write_text(f"PREFECT_SERVER_DATABASE_CONNECTION_URL={database_url}")
    Path("pyproject.toml").write_text(f'[tool.prefect]\nserver.database.connection_url = "{database_url}"')
    Path("profiles.toml").write_text(
        f'active = "team"\n[profiles.team]\nPREFECT_SERVER_DATABASE_CONNECTION_URL = "{database_url}"'
    )
    monkeypatch.setenv("PREFECT_PROFILES_PATH", str(tmp_path / "profiles.toml"))
    # The stale file of a killed `serve`.
    CONFIG_FILE.write_text(f'{CONFIG_HEADER}api.url = "http://127.0.0.1:{find_free_port()}/api"')
    assert "translated_fr" in wait_for_exit(project.spawn_build())
    assert len(project.read_rows()) == 24
    assert not [*tmp_path.glob("custom.db*"), *prefect_home.glob("prefect.db*")]
    records = b"".join(path.read_bytes() for path in prefect_home.glob("hero-data/prefect.db*"))
    assert b"generate fake" in records and b"rows-and-rejects" in records and b"very-secret" not in records


def test_build_passes_overwrite_to_flow(project):
    make_corpus(project.out, make_rows(train=1), name="city")
    wait_for_exit(project.spawn_build("--overwrite"))
    assert project.corpus.metadata["name"] == "town"


def test_rerun_starts_no_server_for_current_corpus(project):
    expected_output = project.build().out
    output = wait_for_exit(project.spawn_build())
    assert output.startswith(expected_output) and "Starting Prefect" not in output


def test_managed_server_inherits_password(tmp_path):
    with temporary_settings({"server.api.auth_string": "user:password"}):
        environment = _create_server_environment(tmp_path, "http://127.0.0.1:4200/api")
    assert environment["PREFECT_SERVER_API_AUTH_STRING"] == "user:password"


def test_unreachable_prefect_server_is_reported_once(project, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{find_free_port()}/api")
    assert "is not responding" in wait_for_exit(project.spawn_build(), status=1)


@slow
def test_input_error_inside_flow_is_reported_once(project, tmp_path):
    (tmp_path / "articles.jsonl").unlink()
    assert wait_for_exit(project.spawn_build(), status=2).count("articles.jsonl") == 1


@slow
@pytest.mark.parametrize(
    ("signal_number", "options"),
    [(signal.SIGINT, []), (signal.SIGTERM, []), (signal.SIGKILL, []), (signal.SIGTERM, ["--ray", "local"])],
    ids=["sigint", "sigterm", "sigkill", "sigterm-on-ray"],
)
def test_signal_cancels_build_and_leaves_no_process(project, engine, prefect_home, signal_number, options):
    stall_after_responses(project.server, 5)
    build = project.spawn_build(*options)
    wait_until(lambda: len(project.server.completed_calls) == 5, 180)
    pids = [build.pid, *(child.pid for child in psutil.Process(build.pid).children(recursive=True))]
    build.send_signal(signal_number)
    wait_until(lambda: not any(map(is_alive, pids)), 30)
    if signal_number != signal.SIGKILL:
        assert "Run the same command again" in wait_for_exit(build, status=1)
        with closing(sqlite3.connect(prefect_home / "hero-data/prefect.db")) as database:
            latest_run = "(SELECT id FROM flow_run ORDER BY created DESC LIMIT 1)"
            query = f"SELECT type FROM flow_run_state WHERE flow_run_id = {latest_run} ORDER BY timestamp"
            assert database.execute(query).fetchall() == [("PENDING",), ("RUNNING",), ("CANCELLED",)]


@slow
def test_local_build_resumes_on_ray_without_repeated_requests(project, engine, tmp_path):
    project.build("--limit", "1")
    stall_after_responses(project.server, 11)
    build = project.spawn_build("--ray", "local")
    wait_until(lambda: project.server.in_flight, 180)
    connections = [
        connection
        for child in psutil.Process(build.pid).children(recursive=True)
        for connection in child.net_connections()
    ]
    listening_addresses = {
        connection.laddr.ip.removeprefix("::ffff:")
        for connection in connections
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening_addresses == {"127.0.0.1"}
    project.server.handler = None
    wait_for_exit(build)
    assert len(project.server.list_tasks()) == 33 and engine.has_exited()
    ray_rows = project.read_rows()
    project.out = tmp_path / "single-process"
    project.build()
    assert ray_rows == project.read_rows()


@slow
def test_ray_worker_without_output_access_fails_before_any_request(project):
    project.out = "memory://only-in-this-process"
    assert "cannot access memory://" in wait_for_exit(project.spawn_build("--ray", "local"), status=2)
    assert project.server.calls == []


@slow
def test_custom_tasks_and_max_tokens_on_ray_equal_local_build(project):
    simplified = {
        "kind": "edited",
        "system": "Be brief.",
        "prompt": "Simplify: {text}",
        "sampling": {"top_p": 0.5},
    }
    project.settings |= {"tasks": {"simplified": simplified}, "languages": ["de"]}
    project.settings["classes"] = ["simplified", "translated", "continued", "infilled"]
    assert "--max-tokens" in wait_for_exit(
        project.spawn_build("--ray", "local", "--max-tokens", "1500"), status=1
    )
    assert 0 < len(project.server.list_tasks()) < 15
    wait_for_exit(project.spawn_build("--ray", "local", "--max-tokens", "100000"))
    assert len(project.server.list_tasks()) == 15
    rows, project.out = project.read_rows(), project.directory / "baseline"
    project.build()
    assert project.read_rows() == rows
