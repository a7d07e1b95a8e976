"""The special tokens of a generator, read from its tokenizer and chat template."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

from jinja2 import TemplateError

from hero_data.engine.tokenizer import get_tokenizer
from hero_data.manifest.generator import Generator
from hero_data.text.unwrapping.chat_template import GENERIC_TOKENS, SpecialTokens

_TAG = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z_]{2,30}\]|\[gMASK\]|◁[^\s◁▷]{1,40}▷")
# The message fields from which chat templates read reasoning.
_REASONING_FIELDS = "reasoning_content", "reasoning", "thinking"
_REASONING, _CONTENT = "REASONING-SENTINEL", "CONTENT-SENTINEL"


def get_special_tokens(generator: Generator, response: str) -> SpecialTokens:
    """Return the tokens that apply to `response`. Load the tokenizer only if `response` may contain one."""
    tokenizer = get_tokenizer(generator) if _TAG.search(response) else None
    return GENERIC_TOKENS if tokenizer is None else read_special_tokens(tokenizer)


@cache
def read_special_tokens(tokenizer: Any) -> SpecialTokens:
    template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
    added_tokens = [token for token in tokenizer.added_tokens_decoder.values() if _TAG.match(token.content)]
    # Other added tokens are ordinary text, such as Gemma's HTML tags.
    tokens = {token.content for token in added_tokens if token.special or token.content in template}
    starts = set(filter(GENERIC_TOKENS.reasoning_start.fullmatch, tokens))
    ends = set(filter(GENERIC_TOKENS.reasoning_end.fullmatch, tokens))
    if template and (tags := _find_reasoning_tags(tokenizer)):
        starts.add(tags[0])
        ends.add(tags[1])
    return SpecialTokens.from_literals(tokens, starts, ends)


def _find_reasoning_tags(tokenizer: Any) -> tuple[str, str] | None:
    """Return the tags that the chat template writes around an assistant's reasoning."""
    assistant = {"role": "assistant", "content": _CONTENT} | dict.fromkeys(_REASONING_FIELDS, _REASONING)
    with suppress(TemplateError):
        text = tokenizer.apply_chat_template([{"role": "user", "content": "Hi"}, assistant], tokenize=False)
        before, _, after = text.partition(_REASONING)
        start_tags, end_tags = _TAG.findall(before), _TAG.findall(after.partition(_CONTENT)[0])
        # After more tags, the content is a separate message, which its role identifies.
        if start_tags and len(end_tags) in (1, 2):
            return start_tags[-1], end_tags[0]
    return None
