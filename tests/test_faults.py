"""The `build` command against a fake server with injected faults."""

import asyncio
import resource
import signal
import time

import pytest
import tenacity
from aiohttp import web

from hero_data import load_manifest
from hero_data.corpus.directory import lock_corpus_directory
from hero_data.engine import client, connect, endpoint
from hero_data.sources.prepare import prepare_articles
from tests.conftest import wait_until
from tests.fake_server import FakeChatServer, generate_prose, make_completion, stall_after_responses
from tests.fake_vllm import CRASH_STATUS

FAILING_PROMPT = f"Paraphrase the following article: {generate_prose(1, 8)}"


@pytest.fixture(autouse=True)
def short_timeouts(monkeypatch):
    monkeypatch.setattr(endpoint, "OUTAGE_TIMEOUT", 0.5)
    monkeypatch.setattr(client, "BACKOFF", tenacity.wait_exponential(0.0075, max=15))
    monkeypatch.setattr(connect, "INITIAL_PROBE_TIMEOUT", 0.2)


def count_cached_responses(project):
    return sum(path.read_bytes().count(b"\n") for path in project.out.glob("answers/*/*/*.jsonl"))


async def drop_connection(call):
    call.http_request.transport.abort()
    return web.Response()


async def wait_indefinitely(_):
    await asyncio.sleep(600)


def make_handler(create_response, *arguments, **options):
    async def handle_call(_):
        return create_response(*arguments, **options)

    return handle_call


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(make_handler(web.Response, status=429), id="429"),
        pytest.param(make_handler(web.Response, status=503), id="503"),
        pytest.param(make_handler(web.Response, status=404), id="transient 404"),
        pytest.param(make_handler(web.Response, text="<html>"), id="not JSON"),
        pytest.param(make_handler(web.json_response, {"choices": []}), id="no choices"),
        pytest.param(make_handler(make_completion, "Half an", "abort"), id="abort"),
        drop_connection,
        wait_indefinitely,
    ],
)
def test_transient_fault_loses_no_row(project, fault):
    async def fail_first_attempt(call):
        is_first = sum(other.prompt == call.prompt for other in project.server.calls) == 1
        return await fault(call) if is_first and call.task == "paraphrase" else None

    project.server.handler = fail_first_attempt
    project.generator["timeout"] = 1
    project.build()
    assert len(project.read_rows()) == 24 and project.read_rejects() == []


@pytest.mark.parametrize(("timeout", "expected_send_count"), [(None, 1), (2, 2)])
def test_queued_request_is_cancelled_only_by_explicit_timeout(
    project, monkeypatch, timeout, expected_send_count
):
    async def wait_longer_on_first_call(call):
        await asyncio.sleep(2.5 if call is project.server.calls[0] else 0.1)

    monkeypatch.setattr(connect, "IDLE_TIMEOUT", 2)
    project.server.handler = wait_longer_on_first_call
    project.generator |= {"concurrency": 2, "timeout": timeout}
    project.build()
    prompts = [call.prompt for call in project.server.calls]
    assert prompts.count(prompts[0]) == expected_send_count


def test_client_respects_retry_after(project):
    async def limit_first_call(_):
        return (
            web.Response(status=429, headers={"Retry-After": "1"}) if len(project.server.calls) == 1 else None
        )

    project.server.handler = limit_first_call
    project.generator["concurrency"] = 1
    project.build()
    assert project.server.calls[1].timestamp - project.server.calls[0].timestamp >= 1


def test_client_respects_concurrency(project):
    async def wait_for_second_call(_):
        while project.server.max_in_flight < 2:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.02)

    project.server.handler = wait_for_second_call
    project.generator |= {"concurrency": 2, "timeout": 30}
    project.build()
    assert project.server.max_in_flight == 2


def test_client_respects_rate_limit(project):
    project.generator["requests_per_minute"] = 600
    start_time = time.monotonic()
    project.build()
    assert all(call.timestamp >= start_time + 0.1 * index for index, call in enumerate(project.server.calls))


@pytest.mark.parametrize(
    "fault", [make_handler(web.Response, status=503), make_handler(web.Response, status=429), drop_connection]
)
def test_outage_creates_no_rejects_and_next_run_finishes(project, fault):
    async def fail_after_ten_responses(call):
        return await fault(call) if len(project.server.completed_calls) >= 10 else None

    project.server.handler = fail_after_ten_responses
    assert "incomplete" in project.build(status=1).err
    assert not (project.out / "corpus.json").exists()
    project.server.handler = None
    project.build()
    assert len(project.server.list_tasks()) == 23 and project.read_rejects() == []


def test_permanently_rate_limited_request_is_not_rejected(project, monkeypatch):
    async def limit_one_prompt(call):
        return web.Response(status=503) if call.prompt == FAILING_PROMPT else None

    monkeypatch.setattr(client, "MAX_ATTEMPTS", 6)
    project.server.handler = limit_one_prompt
    assert "incomplete" in project.build(status=1).err
    project.server.handler = None
    project.build()
    assert project.read_rejects() == []


def test_unresponsive_engine_is_restarted(project, engine, monkeypatch):
    async def wait_until_restart(call):
        return await wait_indefinitely(call) if len(engine.starts) == 1 else None

    monkeypatch.setattr(endpoint, "MANAGED_OUTAGE_TIMEOUT", 0.1)
    project.server.handler = wait_until_restart
    monkeypatch.setattr(connect, "CPU_IDLE_TIMEOUT", 2)
    monkeypatch.setattr(connect, "get_gpu_memory_sizes", list)
    project.write_articles(1)
    project.build()
    assert len(engine.starts) == 2 and len(project.read_rows()) == 8


def test_invalid_key_of_later_generator_fails_before_generation(project):
    async def refuse_second_generator(call):
        return web.Response(status=401, text="no such key") if "top_p" in call.body else None

    project.server.handler = refuse_second_generator
    project.settings["generators"].append(project.generator | {"name": "second", "sampling": {"top_p": 0.5}})
    assert "no such key" in project.build(status=2).err
    assert project.server.list_tasks() == []


def test_initially_unreachable_server_is_excluded(project):
    stopped_server = FakeChatServer()
    stopped_server.stop_serving()
    project.generator["base_url"] = [stopped_server.url, project.server.url]
    project.build()
    assert len(project.read_rows()) == 24


def test_unreachable_server_is_outage(project):
    project.server.stop_serving()
    assert "is not responding" in project.build(status=1).err


@pytest.mark.parametrize("status", [400, 403, 500])
def test_server_that_passes_only_probes_creates_no_rejects(project, status):
    async def fail_except_probes(call):
        return None if call.task == "probe" else web.Response(status=status, text="out of memory")

    project.server.handler = fail_except_probes
    project.write_articles(1)
    project.settings["languages"] = []
    assert "out of memory" in project.build(status=1).err
    assert count_cached_responses(project) == 0


@pytest.mark.parametrize(("status", "reason"), [(400, "request_refused"), (500, "broke_server")])
def test_permanently_failing_request_is_rejected_and_not_resent(project, status, reason):
    async def fail_one_prompt(call):
        return web.Response(status=status, text="cannot take this") if call.prompt == FAILING_PROMPT else None

    project.server.handler = fail_one_prompt
    project.build()
    (reject,) = project.read_rejects()
    assert (reject["label"], reject["reason"]) == ("paraphrased", reason) and "cannot take this" in reject[
        "detail"
    ]
    project.build()
    assert project.server.calls == []


def test_request_that_crashes_engine_is_only_reject(project, engine):
    async def fail_one_prompt(call):
        return web.Response(status=CRASH_STATUS) if call.prompt == FAILING_PROMPT else None

    project.server.handler = fail_one_prompt
    project.build()
    assert (
        project.read_reject_reasons() == {("paraphrased", "broke_server")} and len(project.read_rows()) == 23
    )
    assert engine.has_exited()


def test_crashed_engine_is_restarted(project, engine):
    async def fail_tenth_call(_):
        return web.Response(status=CRASH_STATUS) if len(project.server.calls) == 10 else None

    project.server.handler = fail_tenth_call
    project.build()
    assert len(engine.starts) == 2 and len(project.read_rows()) == 24 and engine.has_exited()


def test_restarts_are_bounded(project, engine):
    project.server.handler = make_handler(web.Response, status=CRASH_STATUS)
    error = project.build(status=1).err
    assert "incomplete" in error and "the engine crashed" in error
    assert len(engine.starts) == 1 + endpoint.MAX_RESTARTS and engine.has_exited()


@pytest.mark.parametrize("status", [400, 401, 404, 422])
def test_invalid_key_model_or_setting_reports_server_error(project, status):
    project.server.handler = make_handler(web.json_response, {"error": "top_k is unknown"}, status=status)
    assert "top_k is unknown" in project.build(status=2).err
    assert count_cached_responses(project) == 0


def test_api_key_is_sent_but_never_stored_or_printed(project, monkeypatch):
    async def fail_with_key_in_message(call):
        message = f"{call.http_request.headers['Authorization']} may not do that"
        return web.Response(status=400, text=message) if call.prompt == FAILING_PROMPT else None

    project.server.handler = fail_with_key_in_message
    project.generator["api_key_env"] = "GENERATOR_KEY"
    assert "GENERATOR_KEY contains no API key" in project.build(status=2).err
    monkeypatch.setenv("GENERATOR_KEY", "sk-very-secret\n")
    result = project.build()
    assert project.server.calls[0].http_request.headers["Authorization"] == "Bearer sk-very-secret"
    files = [path.read_text(errors="ignore") for path in project.out.rglob("*") if path.is_file()]
    assert not any(
        "very-secret" in text for text in [*files, result.out, result.err, str(project.read_rejects())]
    )


def test_sigkill_leaves_no_engine_and_repeats_only_missing_requests(project, engine, tmp_path):
    stall_after_responses(project.server, 12)
    build = project.spawn_build("--no-prefect")
    wait_until(lambda: count_cached_responses(project) == 12)
    assert "another process is writing here" in project.build(status=1).err
    build.kill()
    wait_until(lambda: not engine.live_pids)
    with next(project.out.glob("answers/*/*/*.jsonl")).open("ab") as file:
        file.write(b'{"key": "a torn rec\0\0\0')
    project.server.handler = None
    project.build()
    assert len(project.server.list_tasks()) == 21
    resumed_rows = project.read_rows()
    project.out = tmp_path / "baseline"
    project.build()
    assert project.read_rows() == resumed_rows


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_build_and_engine(project, engine, signal_number):
    stall_after_responses(project.server, 5)
    build = project.spawn_build("--no-prefect")
    wait_until(lambda: count_cached_responses(project) == 5)
    build.send_signal(signal_number)
    _, error = build.communicate(timeout=60)
    assert build.returncode == 1 and "incomplete" in error and "Traceback" not in error
    assert engine.has_exited()


def test_write_failure_is_reported_and_preserves_cache(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    with lock_corpus_directory(project.out) as directory:
        prepare_articles(load_manifest(project.write_manifest()), directory)
    build = project.spawn_build("--no-prefect", preexec_fn=limit_file_size)
    _, error = build.communicate(timeout=60)
    assert build.returncode == 1 and "File too large" in error and "Traceback" not in error
    cached_count = count_cached_responses(project)
    project.build()
    assert (
        cached_count > 0
        and len(project.server.list_tasks()) == 33 - cached_count
        and len(project.read_rows()) == 24
    )


@pytest.mark.parametrize("server_fixture", ["server", "engine"])
@pytest.mark.parametrize(("hard_limit", "in_flight"), [(1024, 300), (256, 64)])
def test_low_open_file_limit_loses_no_response(project, request, server_fixture, hard_limit, in_flight):
    async def wait_for_all_calls(_):
        while (
            project.server.max_in_flight < in_flight
            or time.monotonic() < project.server.calls[0].timestamp + 1
        ):
            await asyncio.sleep(0.05)

    request.getfixturevalue(server_fixture)
    project.server.handler = wait_for_all_calls
    project.generator["concurrency"] = 300
    project.write_articles(50)
    build = project.spawn_build(
        "--no-prefect", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard_limit))
    )
    _, error = build.communicate(timeout=300)
    assert build.returncode == 0, error
    assert ("ulimit" in error) == (in_flight < 300)
    assert len(project.server.list_tasks()) == 550 and len(project.read_rows()) == 400


def test_staging_failure_preserves_previous_corpus(project, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    project.build()
    expected_fingerprint = project.corpus.fingerprint
    project.write_articles(4)
    monkeypatch.setattr("hero_data.runtime.storage.compute_checksum", raise_disk_full)
    assert "No space left" in project.build(status=1).err
    assert project.corpus.fingerprint == expected_fingerprint


def test_client_balances_load_and_survives_server_loss(project):
    async def respond_slowly_then_fail(_):
        await asyncio.sleep(0.3)
        return web.Response(status=503) if len(other.calls) > 2 else None

    other = FakeChatServer()
    other.handler = respond_slowly_then_fail
    project.generator |= {"base_url": [other.url, project.server.url], "concurrency": 4}
    project.settings["languages"] = []
    project.write_articles(12)
    project.build()
    other.stop_serving()
    assert len(project.read_rows()) == 48
    assert 0 < len(other.list_tasks()) < len(project.server.list_tasks())
