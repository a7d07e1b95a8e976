"""Attributing a refusal or an empty response to its request, or to an outage."""

import pytest
import tenacity
from aiohttp import web

from hero_data.engine import client, endpoint
from hero_data.engine.redaction import mask_private_data
from tests.fake_server import generate_prose, make_completion

OUTAGES = {
    "empty": lambda: make_completion(""),
    "null": lambda: make_completion("", message={"content": None}),
    "400": lambda: web.Response(status=400, text="upstream unavailable"),
    "403": lambda: web.Response(status=403, text="blocked"),
}


@pytest.fixture(autouse=True)
def short_timeouts(monkeypatch):
    monkeypatch.setattr(endpoint, "OUTAGE_TIMEOUT", 0.2)
    monkeypatch.setattr(client, "BACKOFF", tenacity.wait_fixed(0.005))


@pytest.mark.parametrize("passes_trivial_prompt", [False, True])
@pytest.mark.parametrize("outage", ["empty", "400"])
def test_gateway_outage_creates_no_rejects_and_rerun_completes(project, outage, passes_trivial_prompt):
    async def fail_after_five_responses(call):
        if len(project.server.completed_calls) >= 5 and not (passes_trivial_prompt and call.task == "probe"):
            return OUTAGES[outage]()
        return None

    project.server.handler = fail_after_five_responses
    assert "incomplete" in project.build(status=1).err
    if passes_trivial_prompt:
        # This run has no success of its own. A 4xx status then suggests an invalid setting.
        project.build(status=1 if outage == "empty" else 2)
    project.server.handler = None
    project.build()
    assert len(project.server.list_tasks()) == 28
    assert len(project.read_rows()) == 24 and project.read_rejects() == []


@pytest.mark.parametrize("first_failure", [0, 5])
@pytest.mark.parametrize("outage", OUTAGES)
def test_outage_that_ends_during_run_loses_no_row(project, monkeypatch, outage, first_failure):
    async def fail_four_requests(call):
        count = sum(other.task != "probe" for other in project.server.calls)
        return OUTAGES[outage]() if call.task != "probe" and 0 < count - first_failure <= 4 else None

    monkeypatch.setattr(endpoint, "OUTAGE_TIMEOUT", 30)
    project.server.handler = fail_four_requests
    project.generator |= {"concurrency": 1, "sampling": {"temperature": 0}}
    project.build()
    assert len(project.read_rows()) == 24


def test_moderated_articles_are_rejected_with_service_message(project):
    async def flag_three_articles(call):
        error = {"message": "Your input was flagged for violence", "metadata": {"user_id": "customer"}}
        return web.json_response({"error": error}, status=403) if call.text in flagged_texts else None

    flagged_texts = {generate_prose(index, 8) for index in range(3)}
    project.server.handler = flag_three_articles
    project.settings["languages"] = []
    project.build()
    assert [(reject["reason"], reject["detail"]) for reject in project.read_rejects()] == [
        ("request_refused", "HTTP 403: Your input was flagged for violence")
    ] * 3
    project.build()
    assert project.server.calls == []


@pytest.mark.parametrize("is_resumed", [False, True])
def test_empty_response_to_only_remaining_prompt_is_rejected(project, is_resumed):
    async def stop_immediately(call):
        # A first run has no successful prompt to compare with, so it relies on the end-of-sequence token.
        usage = {"completion_tokens": 0 if is_resumed else 1}
        return make_completion("", usage=usage) if call.prompt.endswith(f"part {int(is_resumed)}") else None

    project.settings["classes"] = ["generated"]
    project.server.handler = stop_immediately
    project.write_articles(1)
    if is_resumed:
        project.build()
        project.write_articles(2)
    project.build()
    assert project.read_reject_reasons() == {("generated", "empty")}
    project.build()
    assert project.server.calls == []


def test_refused_token_limit_is_invalid_setting(project):
    async def limit_tokens(call):
        return web.Response(status=400, text="limit is 100") if call.body["max_tokens"] > 100 else None

    project.server.handler = limit_tokens
    assert "limit is 100" in project.build(status=2).err


@pytest.mark.parametrize("status", [400, 500])
def test_reject_has_no_address_or_path(project, status):
    async def fail_one_prompt(call):
        message = f"{project.server.url} cannot read /home/ann/model.gguf"
        return web.Response(status=status, text=message) if call.text == generate_prose(1, 8) else None

    project.server.handler = fail_one_prompt
    project.settings["languages"] = []
    project.build()
    assert [reject["detail"] for reject in project.read_rejects()] == [
        f"HTTP {status}: [address] cannot read [path]"
    ]


@pytest.mark.parametrize(
    ("private_text", "placeholder"),
    [
        ("https://llm.corp.example/v1?token=1", "[address]"),
        ("10.1.2.3:8000", "[address]"),
        ("fd00::12:1", "[address]"),
        ("gpu-7:8000", "[address]"),
        ("gpu-7.corp.internal", "[address]"),
        ("ann@example.org", "[address]"),
        ("/srv/models/llama.gguf", "[path]"),
        ("~/models/llama", "[path]"),
        (r"C:\Users\Ann Lee\llama.gguf", "[path]"),
        ("sk-proj-ab****wxyz", "[key]"),
        ("Bearer abc", "[key]"),
        ("0123456789abcdef0123456789abcdef", "[key]"),
    ],
)
def test_mask_private_data_replaces_private_data(private_text, placeholder):
    assert (
        mask_private_data(f"HTTP 400: error at {private_text} now") == f"HTTP 400: error at {placeholder} now"
    )


def test_mask_private_data_preserves_ordinary_text():
    message = "HTTP 400: org/model-3.1:8b accepts 4096 tokens. Reduce max_completion_tokens and/or top_p=0.9."
    assert mask_private_data(message) == message
