"""Extraction of the body of a model response."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hero_data.text.normalization import INVISIBLE
from hero_data.text.phrases.preamble import SECTION_LABEL
from hero_data.text.sentences import has_sentence_ending
from hero_data.text.unwrapping.chat_template import GENERIC_TOKENS, SpecialTokens, extract_assistant_turn
from hero_data.text.unwrapping.markdown import is_marked_heading, is_section_heading, strip_markdown
from hero_data.text.unwrapping.postamble import strip_postamble
from hero_data.text.unwrapping.preamble import is_title_case, strip_preamble

_MAX_HEADING_LENGTH = 80
_QUOTES = {'"': '"', "“": "”", "«": "»", "„": "“", "「": "」", "'": "'"}


def unwrap_response(
    response: str,
    *,
    prompt: str = "",
    input_text: str = "",
    title: str = "",
    special_tokens: SpecialTokens | None = None,
) -> str:
    """Remove reasoning, special tokens, preambles, prompt copies, titles, Markdown, postambles and quotes.

    `prompt` is the full message, `input_text` the text inside it, and `title` the article's title. A wrapper
    with a counterpart in `input_text` is kept. Paragraph breaks are kept, and nothing is normalized.

    With no `prompt`, `input_text` or `special_tokens`, the author may be human, so special tokens are kept.
    """
    is_response = bool(prompt or input_text)
    text = INVISIBLE.sub("", response)
    if is_response or special_tokens:
        text = extract_assistant_turn(text, input_text, special_tokens or GENERIC_TOKENS)
    lines = text.strip().splitlines()
    headings = {strip_markdown(line) for line in lines if is_marked_heading(line)}
    line_pairs = pairwise(["", *lines])
    sections = {strip_markdown(line) for previous, line in line_pairs if is_section_heading(line, previous)}
    # A title in the prompt is not content that the response should reproduce.
    source = "" if input_text == title else input_text.strip()
    instruction = prompt.rpartition(input_text)[0] if input_text else prompt

    text = _strip_quotes("\n".join(map(strip_markdown, lines)).strip(), source)
    for _ in range(2):  # Quotes may enclose a title, as well as follow one.
        text = strip_preamble(text, instruction, source, title, headings)
        quoted = strip_postamble(text, input_text=source, is_response=is_response)
        if (text := _strip_quotes(quoted, source)) == quoted:
            break
    text = "\n".join(_drop_headings(text.split("\n"), sections, is_response))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _drop_headings(lines: list[str], sections: set[str], is_response: bool) -> Iterator[str]:
    """Yield `lines` without headings, which normalization would merge into the next sentence."""
    for index, line in enumerate(lines):
        next_line = next(filter(None, lines[index + 1 : index + 3]), "")
        # A model may omit the blank line after a heading. In human text, such a line may be dialogue.
        is_separate = index and not lines[index - 1] and (is_response or lines[index + 1 : index + 2] == [""])
        has_body = has_sentence_ending(next_line) or len(next_line) > _MAX_HEADING_LENGTH
        if line in sections or (is_separate and _is_heading(line) and (has_body or _is_heading(next_line))):
            continue
        label = SECTION_LABEL.match(line)
        yield line[label.end() :] if label and line[0].isupper() else line


def _is_heading(line: str) -> bool:
    return is_title_case(line) and not has_sentence_ending(line) and not line.isupper()


def _strip_quotes(text: str, input_text: str) -> str:
    if len(text) > 6 and text.startswith('"""') and text.endswith('"""'):
        return text[3:-3].strip()
    if text[:1] not in _QUOTES or _find_quote_end(input_text) in (len(input_text) - 1, len(input_text) - 2):
        return text
    if text[0] == "'" and not has_sentence_ending(text):
        return text
    end = _find_quote_end(text)
    if end is not None and text[end + 1 :] in ("", ".", "。"):
        return (text[1:end] + text[end + 1 :]).strip()
    # The token budget can truncate a response before its closing quote.
    is_truncated = end is None and input_text and input_text[0] not in _QUOTES and text[0] != "'"
    return text[1:] if is_truncated else text


def _find_quote_end(text: str) -> int | None:
    """Return the index of the quote that closes the one at `text[0]`, or None."""
    if (closer := _QUOTES.get(opener := text[:1])) is None:
        return None
    depth = 1
    for index, (previous, char) in enumerate(pairwise(text), start=1):
        if char not in (opener, closer) or (previous.isalnum() and text[index + 1 : index + 2].isalnum()):
            continue
        is_opener = char == opener and (opener != closer or (previous in ' \n(["' and index < len(text) - 1))
        if previous == '"' and index > 1 and opener == closer:
            is_opener = False
        depth += 1 if is_opener else -1
        if not depth:
            return index
    return None
