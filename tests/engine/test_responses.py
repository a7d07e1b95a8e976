"""Valid responses in other forms, reasoning, and truncated prompts."""

import re

import pytest
from aiohttp import web

from hero_data.generation.reasoning import MAX_ALLOWANCE
from tests.fake_server import generate_prose, make_completion


@pytest.fixture(autouse=True)
def few_classes(project):
    project.settings["languages"] = []


def get_token_limit(call):
    return call.body.get("max_tokens") or call.body["max_completion_tokens"]


def make_reasoning_handler(server, style, reasoning_tokens):
    """Return a handler that reasons for `reasoning_tokens` of 4 characters before its text."""

    async def respond_after_reasoning(call):
        length = 200 if call.task == "probe" else 4 * reasoning_tokens
        thought, text, limit = (
            generate_prose("thought", 2000)[:length],
            server.generate_text(call),
            4 * get_token_limit(call),
        )
        finish = "stop" if length + len(text) + 20 <= limit else "length"
        usage = {"completion_tokens": min(limit, length + len(text)) // 4}
        if style in ("tags", "end tag"):
            content = f"{'<think>' if style == 'tags' else ''}{thought}</think>{text}"
            return make_completion(content[:limit], finish, usage=usage)
        text, thought = text[: max(0, limit - length)], thought[:limit]
        if style == "error" and not text:
            return web.Response(status=400, text="max_tokens or model output limit was reached")
        if style in ("hidden", "error"):
            usage["completion_tokens_details"] = {"reasoning_tokens": len(thought) // 4}
            return make_completion(text, finish, usage=usage)
        parts = [{"type": "thinking", "thinking": thought}, {"type": "text", "text": text}]
        message = {"content": parts} if style == "parts" else {style: thought}
        return make_completion(text, finish, message=message, usage=usage)

    return respond_after_reasoning


@pytest.mark.parametrize("finish_reason", ["eos", "end_turn", "STOP"])
def test_content_parts_and_other_finish_reasons_are_normal(project, finish_reason):
    async def respond_in_parts(call):
        text = project.server.generate_text(call)
        parts = [{"type": "text", "text": text[:9]}, {"type": "text", "text": text[9:]}]
        return make_completion(text, finish_reason, message={"content": parts})

    project.server.handler = respond_in_parts
    project.build()
    assert len(project.read_rows()) == 12 and len(project.server.calls) == 9


def test_token_field_follows_server_demand(project):
    async def refuse_max_tokens(call):
        error = {"message": "'max_tokens' is not supported. Use 'max_completion_tokens' instead."}
        return web.json_response({"error": error}, status=400) if "max_tokens" in call.body else None

    project.server.handler = refuse_max_tokens
    project.generator["concurrency"] = 1
    project.build()
    assert len(project.read_rows()) == 12 and len(project.server.calls) == 10


@pytest.mark.parametrize(
    "style", ["reasoning", "reasoning_content", "parts", "hidden", "error", "tags", "end tag"]
)
def test_reasoning_allowance_grows_and_is_reused(project, style):
    project.server.handler = make_reasoning_handler(project.server, style, 1500)
    project.generator["concurrency"] = 1
    project.settings["window_tokens"] = 64
    project.write_articles(1)
    project.build()
    assert len(project.read_rows()) == 4
    assert not any(row["text"][:60] in generate_prose("thought", 100) for row in project.read_rows())
    project.write_articles(2)
    project.build()
    assert len(project.read_rows()) == 8 and len(project.server.list_tasks()) == 3


def test_reasoning_allowance_is_bounded(project):
    project.server.handler = make_reasoning_handler(project.server, "reasoning", 10**6)
    project.settings["classes"] = ["generated"]
    project.build()
    assert project.read_reject_reasons() == {("generated", "cut_off")}
    assert MAX_ALLOWANCE < max(map(get_token_limit, project.server.calls)) < MAX_ALLOWANCE + 1000
    project.build()
    assert project.server.calls == []


def test_managed_engine_restarts_with_context_for_reasoning(project, engine):
    project.server.handler = make_reasoning_handler(project.server, "tags", 5000)
    project.write_articles(1)
    project.build()
    first, second = (int(re.search(r"model-len=(\d+)", " ".join(s["argv"]))[1]) for s in engine.starts)
    assert first < 5000 < second and len(project.read_rows()) == 4


@pytest.mark.parametrize(("context", "bytes_per_token"), [(100, 4), (590, 4), (1024, 2)])
def test_truncated_prompt_is_rejected_until_context_grows(project, context, bytes_per_token):
    async def truncate_prompt(call):
        usage = {"prompt_tokens": min(context, len(call.prompt) // bytes_per_token + 12)}
        return make_completion(project.server.generate_text(call), usage=usage)

    project.server.handler = truncate_prompt
    project.write_articles(1, sentence_count=35)
    project.settings["classes"] = ["generated", "paraphrased"]
    project.build()
    assert project.read_reject_reasons() == {("paraphrased", "too_long")}
    context = project.generator["context"] = 8192
    project.build()
    assert project.read_rejects() == [] and project.server.list_tasks() == ["paraphrase"]


def test_efficient_tokenizer_is_not_mistaken_for_truncation(project):
    async def count_fewer_tokens(call):
        usage = {"prompt_tokens": len(call.prompt) // 8 + 5}
        return make_completion(project.server.generate_text(call), usage=usage)

    project.server.handler = count_fewer_tokens
    project.write_articles(20)
    project.build()
    assert len(project.read_rows()) == 80 and sum(call.is_probe for call in project.server.calls) < 15
