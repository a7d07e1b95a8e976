"""Identifying the software behind a `base_url`, and the request fields that put its sampling in force."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from aiohttp import ClientSession

from hero_data.engine import vllm
from hero_data.engine.model_files import NEUTRAL_SAMPLING, get_stop_settings
from hero_data.engine.model_names import is_same_model, remove_directory, validate_served_model
from hero_data.engine.protocol import ServerInfo, fetch_json
from hero_data.errors import InputError
from hero_data.manifest.generator import Generator

UNKNOWN_ENGINE = "a running server"
DEFAULT_CONCURRENCY = 16
# The names of the sampling parameters in llama.cpp and Ollama.
GGML_NAMES = {key: key for key in NEUTRAL_SAMPLING} | {"repetition_penalty": "repeat_penalty"}
# Ollama's OpenAI endpoint reads only these two, and replaces the model's values with 1 if they are absent.
OLLAMA_DEFAULTS = {"temperature": 0.8, "top_p": 0.9}
REPETITIVE_PROMPT = "Write the word hello 50 times."


@dataclass(frozen=True)
class _Server:
    session: ClientSession
    url: str
    generator: Generator
    entry: dict[str, Any]  # of `/models`

    async def fetch_json(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        return await fetch_json(self.session, self.url.removesuffix("/v1") + path, body)

    @property
    def sampling(self) -> dict[str, float]:
        return self.generator.sampling.model_dump(exclude_none=True)

    def create_info(
        self, engine: str, fields: dict[str, Any], context: int | None, **rest: Any
    ) -> ServerInfo:
        context = min(filter(None, [self.generator.context, context]), default=None)
        body = {"model": self.generator.model, **fields}
        return ServerInfo(engine.strip(), body, DEFAULT_CONCURRENCY, context, **rest)


async def inspect_server(session: ClientSession, url: str, generator: Generator) -> ServerInfo | None:
    """Return None if `url` does not list the model. Raise `InputError` if it would ignore a setting."""
    listing = (await fetch_json(session, f"{url}/models")).get("data")
    entries = [entry for entry in listing if isinstance(entry, dict)] if isinstance(listing, list) else []
    if not (entry := _find_model_entry(entries, generator)):
        return None
    server = _Server(session, url, generator, entry)
    match entry.get("owned_by"):
        case "vllm":
            return await _inspect_vllm(server)
        case "sglang":
            return await _inspect_sglang(server)
        case "llamacpp":
            return await _inspect_llama_cpp(server)
    if "model_info" in (details := await server.fetch_json("/api/show", {"model": generator.model})):
        return await _inspect_ollama(server, details)
    return _create_unknown_info(generator)


def merge_server_infos(generator: Generator, infos: list[ServerInfo]) -> ServerInfo:
    """Return the settings for all servers of `generator`. Raise `InputError` if their responses differ."""
    if not infos or {info.engine.split()[0] for info in infos} == {"vllm", UNKNOWN_ENGINE.split()[0]}:
        return _create_unknown_info(generator)
    first = infos[0]
    for info in infos:
        is_equal = (info.body, info.commit) == (first.body, first.commit)
        if not is_equal or not is_same_model(info.model or generator.model, first.model or generator.model):
            raise InputError(
                f"Generator {generator.name}: the servers in `base_url` differ in their software, weights or "
                "default sampling. Declare a separate generator for each."
            )
    context_tokens = min(filter(None, (info.context_tokens for info in infos)), default=None)
    return replace(first, context_tokens=context_tokens)


async def fetch_vllm_version(session: ClientSession, url: str) -> str:
    response = await fetch_json(session, url.removesuffix("/v1") + "/version")
    return f"vllm {response.get('version', '')}".strip()


def _find_model_entry(entries: list[dict[str, Any]], generator: Generator) -> dict[str, Any] | None:
    for entry in entries:
        if generator.model in (entry.get("id"), *(entry.get("aliases") or ())):
            return entry
    if len(entries) == 1 and "id" in entries[0]:
        # llama.cpp and SGLang serve their only model under any name.
        validate_served_model(generator, str(entries[0]["id"]))
        return entries[0]
    name = generator.served_model or generator.model
    return next((entry for entry in entries if is_same_model(name, str(entry.get("id")))), None)


def _create_unknown_info(generator: Generator) -> ServerInfo:
    body = {"model": generator.model, **generator.sampling.model_dump(exclude_none=True)}
    return ServerInfo(UNKNOWN_ENGINE, body, DEFAULT_CONCURRENCY, generator.context, may_truncate=True)


async def _inspect_vllm(server: _Server) -> ServerInfo:
    # `id` is the value of --served-model-name, and `root` is the model that was loaded.
    model = remove_directory(server.entry.get("root") or server.entry["id"])
    engine = await fetch_vllm_version(server.session, server.url)
    fields = server.sampling | vllm.LOOP_DETECTION | get_stop_settings(model)
    context = server.entry.get("max_model_len")
    info = server.create_info(engine, fields, context, sampling=server.sampling, model=model)
    return replace(info, concurrency=vllm.CONCURRENCY)


async def _inspect_sglang(server: _Server) -> ServerInfo:
    if server.sampling.get("repetition_penalty", 1) != 1:
        await _validate_repetition_penalty(server)
    fields = server.sampling | ({"top_k": -1} if server.sampling.get("top_k") == 0 else {})
    context, model = server.entry.get("max_model_len"), remove_directory(server.entry["id"])
    return server.create_info("sglang", fields, context, sampling=server.sampling, model=model)


async def _validate_repetition_penalty(server: _Server) -> None:
    """Some releases of SGLang accept the penalty and ignore it, so compare two greedy responses."""
    messages = [{"role": "user", "content": REPETITIVE_PROMPT}]
    body = {"model": server.generator.model, "messages": messages, "max_tokens": 48, "temperature": 0}
    plain, penalized = [
        (await server.fetch_json("/v1/chat/completions", body | {"repetition_penalty": value})).get("choices")
        for value in (1, 2)
    ]
    if plain and plain == penalized:
        raise InputError(
            f"Generator {server.generator.name}: this SGLang server ignores `repetition_penalty`. "
            "Upgrade SGLang, or remove the parameter."
        )


async def _inspect_llama_cpp(server: _Server) -> ServerInfo:
    properties = await server.fetch_json("/props?" + urlencode({"model": server.entry["id"]}))
    settings = properties.get("default_generation_settings") or {}
    values, context = settings.get("params") or {}, settings.get("n_ctx")
    sampling = {key: round(values[name], 6) for key, name in GGML_NAMES.items() if name in values}
    sampling |= server.sampling
    fields = {GGML_NAMES[key]: value for key, value in sampling.items()}
    if context and server.sampling.get("repetition_penalty", 1) != 1:
        fields["repeat_last_n"] = context  # By default, the penalty applies only to the last 64 tokens.
    size = (server.entry.get("meta") or {}).get("size")
    return server.create_info(
        f"llama.cpp {properties.get('build_info', '')}",
        fields,
        context,
        sampling=sampling,
        commit=size and f"gguf-{size}-bytes",  # llama.cpp reports no checksum.
        model=remove_directory(properties.get("model_path") or server.entry["id"]),
    )


async def _inspect_ollama(server: _Server, details: dict[str, Any]) -> ServerInfo:
    generator = server.generator
    values = dict(re.findall(r"(?m)^(\w+) +([\d.]+(?:e-?\d+)?)$", details.get("parameters") or ""))
    defaults = {key: float(values[name]) for key, name in GGML_NAMES.items() if name in values}
    sampling = OLLAMA_DEFAULTS | defaults | server.sampling
    for key, value in server.sampling.items():
        if key not in OLLAMA_DEFAULTS and value != defaults.get(key):
            raise InputError(
                f"Generator {generator.name}: Ollama ignores `{key}` in a request. Remove it, or run "
                f"`ollama create` with the Modelfile lines `FROM {generator.model}` and "
                f"`PARAMETER {GGML_NAMES[key]} {value:g}`, and set `model` to the new name."
            )
    version = (await server.fetch_json("/api/version")).get("version", "")
    weights = re.search(r"(?m)^FROM .*(sha256-[0-9a-f]{64})", details.get("modelfile") or "")
    # The context length is known only for a loaded model, and a request without a prompt loads it.
    await server.fetch_json("/api/generate", {"model": generator.model})
    loaded_models = (await server.fetch_json("/api/ps")).get("models") or []
    contexts = {model.get("name"): model.get("context_length") for model in loaded_models}
    return server.create_info(
        f"ollama {version}",
        {key: sampling[key] for key in OLLAMA_DEFAULTS},
        contexts.get(generator.model) or contexts.get(f"{generator.model}:latest"),
        sampling=sampling,
        commit=weights and weights[1],
        may_truncate=True,
    )
