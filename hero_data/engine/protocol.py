"""Chat completions over HTTP. The error messages are stored as a reject's `detail`, so they are fixed."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import orjson
from pydantic import BaseModel, Field, ValidationError

METADATA_TIMEOUT = 30
FINISH_REASONS = ("stop", "length", "repetition")
_FINISH_ALIASES = {
    **dict.fromkeys(["eos", "eos_token", "end_turn", "stop_sequence"], "stop"),
    **dict.fromkeys(["max_tokens", "model_length"], "length"),
}
_FILTER_REASONS = ("content_filter", "safety", "recitation", "prohibited_content", "refusal")
# OpenAI may return this error instead of `finish_reason: length` if reasoning consumes the token limit.
_TOKEN_LIMIT_MESSAGE = "max_tokens or model output limit was reached"


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    finish: str  # one of FINISH_REASONS, or the reject reason of a failed request
    input_tokens: int = 0
    output_tokens: int = 0
    model: str | None = None  # as the server reports it
    reasoning_tokens: int = 0  # the part of `output_tokens` that is not in `text`


@dataclass(frozen=True)
class ServerInfo:
    engine: str
    body: dict[str, Any]  # the fields of every request, except the messages and the token limit
    concurrency: int
    context_tokens: int | None = None
    sampling: dict[str, float] | None = None  # the effective values; None if the server may ignore them
    commit: str | None = None  # identifies the weights
    model: str | None = None  # takes precedence over the name in a response, which may be an alias
    may_truncate: bool = False  # whether the server may truncate a prompt instead of refusing it


class RequestError(Exception):
    def __init__(self, detail: str, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class ClientError(RequestError):
    """HTTP 4xx. If a probe also gets one, the API key, the model name or a setting is invalid."""


class BadRequestError(ClientError):
    """A client error that the content of a single request can cause."""


class EmptyResponseError(RequestError):
    """A model can stop before its first word, but a gateway without an upstream server responds alike."""

    def __init__(self, completion: Completion) -> None:
        super().__init__("the response is empty")
        self.completion = completion


class RateLimitError(RequestError):
    """The server is overloaded, or sent `Retry-After`."""


class RequestTimeoutError(RequestError):
    pass


class _ContentPart(BaseModel):
    type: str = "text"
    text: str = ""
    thinking: Any = None
    refusal: str | None = None


class _Message(BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    def split_content(self) -> tuple[str, int, str | None]:
        """Return the text, the number of characters of reasoning, and the refusal."""
        text, refusal = self.content or "", self.refusal
        reasoning = str(self.reasoning or self.reasoning_content or "")
        if isinstance(parts := text, list):
            text = "".join(part.text for part in parts if part.type in ("text", "output_text"))
            reasoning += "".join(
                str(part.thinking or part.text) for part in parts if part.type in ("thinking", "reasoning")
            )
            refusal = next((part.refusal for part in parts if part.refusal), refusal)
        return str(text), len(reasoning), refusal


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None

    @property
    def reasoning_tokens(self) -> int | None:
        return details.reasoning_tokens if (details := self.completion_tokens_details) else None


class _ChatResponse(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None


async def send_request(session: aiohttp.ClientSession, url: str, body: dict[str, Any] | None = None) -> bytes:
    """POST `body`, or GET if it is None. Raise `RequestError` unless the status is 200."""
    method, data = ("GET", None) if body is None else ("POST", orjson.dumps(body))
    try:
        async with session.request(method, url, data=data, allow_redirects=False) as response:
            content = await response.read()
    except aiohttp.ClientError as error:
        raise RequestError(_redact_api_key(str(error) or type(error).__name__, session)) from None
    except TimeoutError:
        raise RequestTimeoutError(f"no response within `timeout`={session.timeout.total:g} s") from None
    if response.status == 200:
        return content
    detail = f"HTTP {response.status}: {_redact_api_key(_extract_error_message(content), session)}"
    retry_after = _parse_retry_after(response.headers.get("Retry-After", "0"))
    if response.status in (429, 503, 529) or retry_after:
        raise RateLimitError(detail, retry_after)
    # Hosted services return 403 or 451 for a prompt that their moderation flags.
    if response.status in (400, 403, 413, 422, 451):
        raise BadRequestError(detail)
    raise (RequestError if response.status >= 500 or response.status == 408 else ClientError)(detail)


async def fetch_completion(session: aiohttp.ClientSession, base_url: str, body: dict[str, Any]) -> Completion:
    token_limit = body.get("max_tokens") or body["max_completion_tokens"]
    try:
        content = await send_request(session, f"{base_url}/chat/completions", body)
    except BadRequestError as error:
        if _TOKEN_LIMIT_MESSAGE in str(error):
            return Completion("", "length", output_tokens=token_limit, reasoning_tokens=token_limit)
        raise
    try:
        response = _ChatResponse.model_validate_json(content)
    except ValidationError:
        excerpt = _redact_api_key(_extract_error_message(content), session)
        raise RequestError(f"the response is not a chat completion: {excerpt}") from None
    choice, usage = response.choices[0], response.usage or _Usage()
    text, reasoning_length, refusal = choice.message.split_content()
    finish = str(choice.finish_reason).lower()
    if refusal or finish in _FILTER_REASONS:
        message = refusal or "the service's content filter stopped the response"
        raise BadRequestError(_redact_api_key(message, session))
    if (finish := _FINISH_ALIASES.get(finish, finish)) not in FINISH_REASONS:
        raise RequestError(f"the response ended with `{choice.finish_reason}`")
    token_count = usage.completion_tokens or (token_limit if finish == "length" else 0)
    is_blank = not text.strip()
    if is_blank and finish == "length" and usage.completion_tokens != 0:
        reasoning_tokens = token_count  # A service may hide the reasoning.
    else:
        reasoning_tokens = usage.reasoning_tokens or (
            token_count * reasoning_length // max(1, reasoning_length + len(text))
        )
    counts = usage.prompt_tokens or 0, usage.completion_tokens or 0
    completion = Completion(text, finish, *counts, response.model or None, reasoning_tokens)
    if is_blank and not (reasoning_tokens or reasoning_length):
        raise EmptyResponseError(completion)
    return completion


async def fetch_json(
    session: aiohttp.ClientSession, url: str, body: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Return the JSON object at `url`, or an empty one if the server does not provide it."""
    try:
        value = orjson.loads(await asyncio.wait_for(send_request(session, url, body), METADATA_TIMEOUT))
    except RequestError, TimeoutError, orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def _extract_error_message(content: bytes) -> str:
    """Prefer `error.message`: the other fields of an error may contain account ids and the prompt."""
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        return str(orjson.loads(content)["error"]["message"])
    return content.decode(errors="replace")


def _redact_api_key(text: str, session: aiohttp.ClientSession) -> str:
    """Return a one-line excerpt of `text` without the API key, which some servers quote."""
    api_key = session.headers.get("Authorization", "").removeprefix("Bearer ")
    return " ".join((text.replace(api_key, "[key]") if api_key else text).split())[:500]


def _parse_retry_after(header: str) -> float:
    """Return the delay in seconds. `header` contains seconds or a date."""
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0
