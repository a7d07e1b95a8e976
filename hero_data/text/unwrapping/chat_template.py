"""Extraction of the assistant turn, without reasoning blocks and special tokens."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

# Models write these as ordinary text too, so they apply whatever the tokenizer has.
_THINK = r"(?:think|thinking|thought|reasoning|reflection|analysis|scratchpad|seed:think)"
_REASONING_START = rf"(?i:<{_THINK}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>)"
_REASONING_END = rf"(?i:</{_THINK}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|\.\.\.done thinking\.)"
_PLAIN_TURN_HEADER = (
    r"(?m:^### ?(?:Instruction|Human|User|Assistant|Response):)|\[/?INST\]|<</?SYS>>"
    # The remainder of a turn header when the engine skips special tokens.
    r"|\Aassistant\n|(?<=[.!?\"])assistant\n"
)
_OUTPUT_TAG = re.compile(r"(?i)</?(?:answer|output|response|result|article|translation|text)>|<pad>")
_ROLE = r"(?:system|user|assistant|model|analysis|final)"
_OTHER_ROLE = re.compile(r"(?i)system|user|analysis|\[INST|<<SYS|Instruction|Human")


@dataclass(frozen=True)
class SpecialTokens:
    delimiter: re.Pattern[str]  # a token that starts or ends a turn, with the role that follows it
    reasoning_start: re.Pattern[str]
    reasoning_end: re.Pattern[str]

    @classmethod
    def from_patterns(cls, token: str, reasoning_start: str, reasoning_end: str) -> Self:
        return cls(
            re.compile(rf"(?:{token})(?: ?{_ROLE}\b(?:{token})?){{0,2}}|{_PLAIN_TURN_HEADER}"),
            re.compile(rf"\s*+(?:{_REASONING_START}|{reasoning_start})"),
            re.compile(f"{_REASONING_END}|{reasoning_end}"),
        )

    @classmethod
    def from_literals(cls, *groups: Iterable[str]) -> Self:
        """`groups` are the tokens for each parameter of `from_patterns`."""
        alternatives = (sorted(group, key=lambda token: (-len(token), token)) for group in groups)
        return cls.from_patterns(*("|".join(map(re.escape, tokens)) or "(?!)" for tokens in alternatives))


# The usual shapes of special tokens, for a model whose tokenizer is unknown.
GENERIC_TOKENS = SpecialTokens.from_patterns(
    r"<[|｜][\w▁]{1,40}[|｜]>|<\|turn>|<turn\|>|</?s>|<(?:bos|eos|(?:start|end)_of_turn)>"
    r"|\[gMASK\] ?(?:<?sop>?)?",
    reasoning_start=r"<\|(?!turn>)\w{1,40}>|<\|(?i:start_thinking)\|>",
    reasoning_end=r"<(?!turn\|)\w{1,40}\|>|<\|(?i:end_thinking)\|>",
)


def extract_assistant_turn(response: str, input_text: str, tokens: SpecialTokens = GENERIC_TOKENS) -> str:
    """Return the first assistant turn. A token that also occurs in `input_text` is content, and is kept."""
    ends = [tag.end() for tag in _find_new_tokens(tokens.reasoning_end, response, input_text)]
    # The start tag is often part of the prompt template, so only the end tag is required.
    response = response[ends[-1] :] if ends else response
    if _starts_with_reasoning(response, input_text, tokens):
        return ""
    turn = _find_first_turn(response, input_text, tokens)
    return "" if _starts_with_reasoning(turn, input_text, tokens) else _OUTPUT_TAG.sub("", turn)


def _find_new_tokens(pattern: re.Pattern[str], response: str, input_text: str) -> list[re.Match[str]]:
    matches = list(pattern.finditer(response))
    input_tokens = set(pattern.findall(input_text)) if matches else set()
    return [match for match in matches if match[0] not in input_tokens]


def _starts_with_reasoning(text: str, input_text: str, tokens: SpecialTokens) -> bool:
    return bool((tag := tokens.reasoning_start.match(text)) and tag[0].strip() not in input_text)


def _find_first_turn(response: str, input_text: str, tokens: SpecialTokens) -> str:
    start, is_assistant = 0, True
    for token in _find_new_tokens(tokens.delimiter, response, input_text):
        if is_assistant and response[start : token.start()].strip():
            return response[start : token.start()]
        start, is_assistant = token.end(), not _OTHER_ROLE.search(token[0])
    return response[start:] if is_assistant else ""
