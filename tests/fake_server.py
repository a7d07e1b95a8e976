"""A fake chat server whose responses depend only on the request, and synthetic articles."""

import asyncio
import json
import random
import re
import threading
import time
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

from hero_data.engine.client import PROBE_TOKENS
from hero_data.text.language import LANGUAGE_NAMES, LANGUAGE_SAMPLES

MODEL = "scripted:1"  # Not a valid Hub name, so no tokenizer is fetched. Part of the fixtures' cache key.
SUBJECTS = "farmer teacher mayor doctor sailor driver baker judge student painter builder nurse".split()
VERBS = "visited repaired opened described bought measured praised watched cleaned painted sold found".split()
OBJECTS = """bridge garden harbour library market school tower forest engine museum kitchen station river
valley factory theatre island village mountain hospital highway workshop orchard castle""".split()
ADJECTIVES = "old quiet narrow famous empty bright northern wooden crowded small distant modern".split()
TIMES = ["last week", "on Monday", "in the winter", "after the storm", "this morning", "during the night"]
FOREIGN_WORDS = {
    LANGUAGE_NAMES[code]: re.findall(r"\w\w" if code in ("zh", "ja") else r"\w+", sample.lower())
    for code, sample in LANGUAGE_SAMPLES.items()
}
TASKS = {"Write": "generate", "Rewrite": "humanize", "Paraphrase": "paraphrase", "Translate": "translate"}
TASKS |= dict.fromkeys(["Lightly", "Polish", "Edit", "Revise", "Say", "Simplify"], "edit")


def generate_prose(seed, sentence_count):
    choose = random.Random(seed).choice
    return " ".join(
        f"The {choose(ADJECTIVES)} {choose(SUBJECTS)} {choose(VERBS)} the {choose(ADJECTIVES)} "
        f"{choose(OBJECTS)} near the {choose(OBJECTS)} {choose(TIMES)}."
        for _ in range(sentence_count)
    )


def write_articles(path, count, sentence_count=8):
    with path.open("w") as file:
        for index in range(count):
            record = {
                "id": str(index),
                "title": f"Town news, part {index}",
                "text": generate_prose(index, sentence_count),
            }
            print(json.dumps(record), file=file)


def make_completion(text, finish_reason="stop", prompt="", *, model=None, message=None, usage=None):
    """`message` and `usage` override fields of those objects."""
    counts = {"prompt_tokens": len(prompt.encode()) // 4 + 12, "completion_tokens": len(text.encode()) // 4}
    choice = {"message": {"content": text} | (message or {}), "finish_reason": finish_reason}
    return web.json_response({"choices": [choice], "usage": counts | (usage or {}), "model": model})


@dataclass
class Call:
    body: dict
    http_request: web.Request
    timestamp: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def system(self):
        return next((item["content"] for item in self.body["messages"] if item["role"] == "system"), None)

    @cached_property
    def text(self):
        return re.split(r": |\n\n", self.prompt, maxsplit=1)[-1]

    @property
    def is_probe(self):
        """A health probe may repeat an earlier prompt, with a small token limit."""
        return self.task == "probe" or self.body.get("max_tokens") == PROBE_TOKENS

    @cached_property
    def task(self):
        if re.search(
            r"\d+ (?:\w+ )?sentence\(s\)|\d+ more sentences|next \d+ sentences|about \d+ sentences",
            self.prompt,
        ):
            return "generate"
        task = TASKS.get(self.prompt.split()[0].rstrip(":"), "probe")
        return "translate_back" if task == "translate" and "into English" in self.prompt else task


class FakeChatServer:
    """`handler` is awaited with each call, and returns a response, or None for the default response."""

    def __init__(self, owner="fake", record_calls=True):
        self.calls, self.completed_calls, self.handler = [], [], None
        self.in_flight = self.max_in_flight = 0
        self.model_entry = {"id": MODEL, "owned_by": owner}
        self.other_model_entries = [{"id": "another:1", "owned_by": owner}]
        self.routes = {}  # path -> JSON response, for the endpoints of specific server software
        self._record_calls, self._originals = record_calls, {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run_coroutine(self._start_serving())

    def stop_serving(self):
        self._run_coroutine(self._runner.cleanup())

    def list_tasks(self):
        return [call.task for call in self.calls if not call.is_probe]

    def generate_text(self, call):
        if call.task == "probe":
            return "OK"
        if call.task == "generate":
            return generate_prose(call.prompt, int(re.search(r"(\d+) (?:\w+ )?sentence", call.prompt)[1]))
        if call.task == "translate":
            return self._generate_pivot(call)
        original = self._originals[call.text] if call.task == "translate_back" else call.text
        choose = random.Random(call.prompt).choice
        reworded = re.sub(
            r"\b(near|beside|behind|outside) the", lambda _: f"{choose(['by', 'at', 'past'])} a", original
        )
        return reworded.replace("The ", f"{choose(['That', 'One', 'This', 'Our'])} ")

    def _generate_pivot(self, call):
        name = re.search(r"into (\w+)", call.prompt)[1]
        choose = random.Random(call.prompt).choice
        space, period = ("", "。") if name in ("Chinese", "Japanese") else (" ", ".")
        pivot = space.join(
            space.join(choose(FOREIGN_WORDS[name]) for _ in sentence.split()).capitalize() + period
            for sentence in call.text.split(". ")
        )
        self._originals[pivot] = call.text
        return pivot

    def _run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start_serving(self):
        app = web.Application()
        app.add_routes(
            [web.get("/v1/models", self._list_models), web.post("/v1/chat/completions", self._handle_chat)]
        )
        app.router.add_route("*", "/{path:.*}", self._handle_route)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _list_models(self, _):
        return web.json_response({"data": [self.model_entry, *self.other_model_entries]})

    async def _handle_route(self, request):
        return web.json_response(
            self.routes.get(request.path), status=200 if request.path in self.routes else 404
        )

    async def _handle_chat(self, request):
        call = Call(await request.json(), request, time.monotonic())
        if self._record_calls:
            self.calls.append(call)
        self.in_flight += 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight)
        try:
            response = await self.handler(call) if self.handler else None
        finally:
            self.in_flight -= 1
        if response is not None:
            return response
        if self._record_calls:
            self.completed_calls.append(call)
        return make_completion(self.generate_text(call), prompt=(call.system or "") + call.prompt)


def stall_after_responses(server, count):
    """Block requests after `count` responses, until `server.handler` is replaced."""

    async def stall_request(_):
        while len(server.completed_calls) >= count and server.handler is stall_request:
            await asyncio.sleep(0.05)

    server.handler = stall_request
