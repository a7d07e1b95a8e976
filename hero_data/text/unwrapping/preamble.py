"""Removal of preambles, labels, repeated prompts and titles before the response body."""

import re
from collections.abc import Container

from hero_data.text.phrases import preamble as phrases
from hero_data.text.phrases.failures import REFUSAL
from hero_data.text.phrases.postamble import STYLE_TERM
from hero_data.text.phrases.vocabulary import ACKNOWLEDGEMENT, WORD_COUNT
from hero_data.text.sentences import has_sentence_ending, iter_sentences
from hero_data.text.similarity import WORD, is_restatement
from hero_data.text.unwrapping.postamble import is_commentary

_MAX_PASSES = 12
_MAX_PREAMBLE_LENGTH = 700
_MAX_TITLE_LENGTH = 140
_MINOR_WORDS = frozenset("a an and as at but by for from in into is of on or over the to vs vs. with".split())
_COLONS = (":", "：")
_QUOTES = tuple("\"“«'‘")
_PROSE_ENDINGS = (".", ",", "!", '."', ".”")
_QUOTATION_OR_COLON = re.compile(r'"[^"]*"|“[^“”]*”|«[^«»]*»|《[^《》]*》|(?P<colon>:\s+|：)')


def strip_preamble(text: str, instruction: str, input_text: str, title: str, headings: Container[str]) -> str:
    # A story may start with its prompt sentence, which is then content and not a title.
    if not instruction and any(line.endswith(_PROSE_ENDINGS) for line in (title, text.partition("\n")[0])):
        title = ""
    for _ in range(_MAX_PASSES):
        end = (
            _find_copy_end(text, instruction, inline=True)
            or _find_input_copy_end(text, input_text)
            or _find_copy_end(text, title)
            or _find_added_preamble_end(text, input_text)
            or _find_title_end(text, input_text, headings)
        )
        if not end:
            break
        text = text[end:].lstrip()
    return text


def is_title_case(line: str) -> bool:
    if not line[:1].isupper() or len(line) > _MAX_TITLE_LENGTH or line.endswith((",", ".", '"', "”")):
        return False
    return all(not word[0].islower() or word in _MINOR_WORDS for word in line.split())


def _find_copy_end(text: str, source: str, *, inline: bool = False) -> int:
    """Return the end of a leading verbatim copy of `source`, or 0. It must end a line unless `inline`."""
    end, words = 0, WORD.finditer(text)
    for expected in WORD.finditer(source):
        word = next(words, None)
        if word is None or word[0].casefold() != expected[0].casefold():
            return 0
        end = word.end()
    tail = re.compile(r"[^\w\n]*+(?:\n|$)" + (r"|[:.]\s*" if inline else "")).match(text, end)
    return tail.end() if end and tail and (inline or tail.end() < len(text)) else 0


def _find_input_copy_end(text: str, input_text: str) -> int:
    """Return 0 if no response follows the copy of `input_text`, so that the gates report it as a copy."""
    end = _find_copy_end(text, input_text)
    return end if end and (len(text) > 1.7 * end or _find_preamble_end(text[end:].lstrip())) else 0


def _find_added_preamble_end(text: str, input_text: str) -> int:
    end = _find_preamble_end(text) or (_find_ambiguous_preamble_end(text, input_text) if input_text else 0)
    if not end or not input_text:
        return end
    # If `input_text` starts with an introduction, one introduction in `text` is content.
    if _starts_with_introduction(input_text):
        has_edit_term = phrases.EDIT_TERM.search
        adds_edit_term = has_edit_term(text[:end]) and not has_edit_term(_get_first_sentence(input_text))
        return end if adds_edit_term or _starts_with_introduction(text[end:].lstrip()) else 0
    return 0 if is_restatement(text[:end], input_text[: 2 * end]) else end


def _find_ambiguous_preamble_end(text: str, input_text: str) -> int:
    """Find a task keyword, or a line before an announcement, that has no counterpart in `input_text`."""
    if text.startswith(_QUOTES):
        return 0
    if (match := phrases.INLINE_TASK_KEYWORD.match(text)) and not _has_colon(input_text, match.end()):
        return match.end()
    line, _, body = text.partition("\n")
    if len(line) > _MAX_PREAMBLE_LENGTH or len(body) < len(line) / 2:
        return 0
    if line.endswith(_COLONS) and phrases.TASK_KEYWORD.search(line) and not _has_colon(input_text, len(line)):
        return len(line)
    next_line = body.lstrip().partition("\n")[0]
    if not next_line.endswith(_COLONS) or len(body) <= 2 * len(line) or phrases.EDIT_TERM.search(input_text):
        return 0
    return len(line) if phrases.ANNOUNCEMENT.search(next_line[:_MAX_PREAMBLE_LENGTH]) else 0


def _has_colon(input_text: str, expected_offset: int) -> bool:
    return any(colon in input_text[: 2 * expected_offset] for colon in _COLONS)


def _starts_with_introduction(text: str) -> bool:
    sentence = _get_first_sentence(text)
    is_presentative = phrases.PRESENTATIVE.search(sentence) and re.search("[:：]", sentence)
    return bool(is_presentative or ACKNOWLEDGEMENT.fullmatch(sentence) or _find_preamble_end(text))


def _get_first_sentence(text: str) -> str:
    return next(iter_sentences(text[:_MAX_PREAMBLE_LENGTH]), "")


def _find_preamble_end(text: str) -> int:
    """Return the end offset of the first preamble in `text`, or 0."""
    line, _, body = text[: 2 * _MAX_PREAMBLE_LENGTH].partition("\n")
    if label := phrases.LABEL.match(line):
        return label.end() if not line[0].islower() else 0
    start = acknowledgement.end() if (acknowledgement := ACKNOWLEDGEMENT.match(line)) else 0
    is_full_line = bool(body) and len(line) <= _MAX_PREAMBLE_LENGTH
    if is_full_line and start == len(line) > 0:
        next_line = body.lstrip().partition("\n")[0]
        return start if line.endswith(("!", "！")) or _is_announcement(next_line) else 0
    remainder = line[start:_MAX_PREAMBLE_LENGTH]
    if not remainder or remainder.startswith(_QUOTES):
        return 0
    sentence = _get_first_sentence(remainder)
    # After the first sentence, only these patterns apply: "Here is a summary:" there is probably content.
    patterns = phrases.ANNOUNCEMENT, phrases.TASK_ACCEPTANCE, phrases.ARTICLE_INTRODUCTION, REFUSAL
    ends_with_colon = is_full_line and line.endswith(_COLONS)
    if ends_with_colon and (_is_announcement(sentence) or any(p.search(remainder) for p in patterns)):
        return len(line)
    colon = next((match for match in _QUOTATION_OR_COLON.finditer(sentence) if match["colon"]), None)
    if colon and _is_announcement(sentence[: colon.end()]):
        return start + colon.end()
    if phrases.ANNOUNCEMENT.match(sentence) or phrases.TASK_ACCEPTANCE.match(sentence):
        # A quoted title may contain several sentences.
        has_open_quote = sentence.count('"') % 2 or "“" in sentence
        return len(line) if is_full_line and has_open_quote else start + len(sentence)
    if not is_full_line:
        return 0
    is_presentative = sentence == remainder and phrases.PRESENTATIVE.match(sentence)
    is_introduction = is_presentative and phrases.INTRODUCTION.match(sentence)
    is_partial_refusal = REFUSAL.search(remainder) and _is_announcement(body.lstrip()[:200])
    return len(line) if is_introduction or is_partial_refusal or is_commentary(remainder) else 0


def _is_announcement(line: str) -> bool:
    patterns = phrases.ANNOUNCEMENT, phrases.INTRODUCTION, phrases.TASK_ACCEPTANCE
    is_presentative = line.startswith("I have ") or phrases.PRESENTATIVE.match(line)
    return any(p.search(line) for p in patterns) or bool(is_presentative and STYLE_TERM.search(line))


def _find_title_end(text: str, input_text: str, headings: Container[str]) -> int:
    line, _, body = text.partition("\n")
    if not body or len(line) > _MAX_PREAMBLE_LENGTH:
        return 0
    if phrases.TITLE_LABEL.match(line) or WORD_COUNT.match(line):
        return len(line)
    input_start = _get_first_sentence(input_text)
    # The first sentence of a passage is not a title, however the model formats it.
    is_first_sentence = is_restatement(line, input_start) and is_restatement(input_start, line)
    if input_text and (is_first_sentence or not has_sentence_ending(input_start)):
        return 0
    next_line = body.lstrip().partition("\n")[0]
    has_byline = next_line.startswith(("By ", "by "))
    if next_line[:1].islower() and not (has_byline and is_title_case(line)):
        return 0
    is_separate, is_marked = body.startswith("\n"), line in headings
    precedes_prose = has_sentence_ending(next_line) or len(next_line) > _MAX_TITLE_LENGTH or has_byline
    if is_title_case(line.strip('"“”') if is_separate or is_marked else line):
        # "Run!" and "WHO IS THERE" are sentences.
        is_sentence = has_sentence_ending(line) or line.isupper()
        has_layout = is_separate or (precedes_prose and ":" not in line)
        is_title = is_marked or (is_separate and len(line.split()) > 3) or (has_layout and not is_sentence)
    else:
        is_unmarked_title = precedes_prose and len(line) <= _MAX_TITLE_LENGTH and line[-1:].isalnum()
        is_title = is_separate and not has_sentence_ending(line) and (is_marked or is_unmarked_title)
    return len(line) if is_title else 0
