"""Removal of postambles: notes, offers of help, commentary and word counts after the response body."""

import re

from hero_data.text.phrases import postamble as phrases
from hero_data.text.phrases.vocabulary import ACKNOWLEDGEMENT, WORD_COUNT
from hero_data.text.sentences import split_sentences
from hero_data.text.similarity import is_restatement

_MAX_PASSES = 8
_MAX_SUFFIX_LENGTH = 2500
_MAX_SENTENCE_LENGTH = 600
_LINE = re.compile(r".+")
_PARENTHETICAL = re.compile(r"(?<=[.!?。\"”»]) ?[(（\[][^()（）\[\]]++[)）\]]\.?$")


def strip_postamble(text: str, *, input_text: str, is_response: bool) -> str:
    """Remove postambles. `is_response` means that `text` is known model output, so its notes are removed."""
    input_suffix = input_text[-_MAX_SUFFIX_LENGTH:]
    for _ in range(_MAX_PASSES):
        text = text[: _find_appendix_start(text, input_suffix, is_response)].rstrip()
        start = _find_postamble_start(text, is_response)
        if not start and is_response:
            start = _find_ambiguous_postamble_start(text, input_text)
        if not start or _is_from_input(text, start, input_suffix):
            break
        text = text[:start].rstrip()
    return text


def is_commentary(paragraph: str) -> bool:
    """Return whether `paragraph` refers to the response itself and contains a style term."""
    is_meta = any(p.match(paragraph) for p in (phrases.SELF_REFERENCE, phrases.DISCLAIMER, phrases.NOTE))
    if not is_meta and paragraph.startswith(("I ", "I'", "I’")):
        is_meta = bool(phrases.HELP_OFFER.match(_get_last_sentence(paragraph)))
    return is_meta and bool(phrases.STYLE_TERM.search(paragraph))


def _find_appendix_start(text: str, input_text: str, is_response: bool) -> int:
    """Return the offset of a note or change list that extends to the end of `text`, or `len(text)`."""
    sentences = split_sentences(input_text) if re.search("[:：]", input_text) else []
    input_header_count = sum(_is_appendix_header(sentence.strip()) for sentence in sentences)
    lines = _LINE.finditer(text, max(0, text.rfind("\n", 0, max(0, len(text) - _MAX_SUFFIX_LENGTH))))
    headers = [line for line in lines if line.start() and _is_appendix_header(line[0][:_MAX_SUFFIX_LENGTH])]
    for line in headers[input_header_count:]:
        suffix = text[line.start() :]
        # A note in the first half is followed by article content, which must be kept.
        is_early = line.start() < min(len(text), len(input_text) or len(text)) / 2 and suffix != line[0]
        starts_list = line[0].endswith((":", "："))
        if is_early and not starts_list:
            continue
        style_term = phrases.STYLE_TERM.search(suffix[:_MAX_SENTENCE_LENGTH] if starts_list else line[0])
        if (is_response or style_term) and not is_restatement(suffix, input_text[-2 * len(suffix) :]):
            return line.start()
    return len(text)


def _is_appendix_header(line: str) -> bool:
    has_label = any(pattern.match(line) for pattern in (phrases.APPENDIX_HEADER, phrases.GLOSS, phrases.NOTE))
    return has_label or (line.endswith((":", "：")) and is_commentary(line))


def _find_postamble_start(text: str, is_response: bool) -> int:
    """Return the offset of the last postamble in `text`, or 0."""
    start = text.rfind("\n") + 1
    line = text[start:]
    if start and len(line) < _MAX_SUFFIX_LENGTH:
        offset = match.end() if (match := ACKNOWLEDGEMENT.match(line)) else 0
        if phrases.END_MARKER.match(line) or phrases.HELP_OFFER.match(line, offset) or is_commentary(line):
            return start
    if match := WORD_COUNT.search(line[-60:]):
        return len(text) - len(match[0])
    match = _PARENTHETICAL.search(line[-_MAX_SENTENCE_LENGTH:])
    if match and _is_model_note(match[0].strip(), is_response):
        return len(text) - len(match[0])
    # Inside a paragraph, an offer needs more evidence: it may be the end of a quotation or a letter.
    sentence = _get_last_sentence(line)
    is_offer = phrases.HELP_OFFER.match(sentence) and (is_response or phrases.STYLE_TERM.search(line))
    is_postamble = (is_offer and sentence[-1] not in '"”»') or _is_model_note(sentence, is_response)
    return len(text) - len(sentence) if is_postamble else 0


def _is_model_note(text: str, is_response: bool) -> bool:
    return bool(is_response and phrases.NOTE.match(text)) or is_commentary(text)


def _find_ambiguous_postamble_start(text: str, input_text: str) -> int:
    """Return the offset of an ambiguous last paragraph, or 0 if the two sentence counts are equal."""
    start = text.rfind("\n") + 1
    if not start or not phrases.AMBIGUOUS_POSTAMBLE.match(text[start : start + _MAX_SENTENCE_LENGTH]):
        return 0
    return 0 if len(split_sentences(text)) == len(split_sentences(input_text)) else start


def _is_from_input(text: str, start: int, input_text: str) -> bool:
    """Return whether `text[start:]` corresponds to the end of `input_text`, which may address its reader."""
    if _ends_with_postamble(input_text):
        return not _ends_with_postamble(text[:start])
    return is_restatement(text[start:], input_text[-2 * len(text[start:]) :])


def _ends_with_postamble(text: str) -> bool:
    patterns = phrases.HELP_OFFER, phrases.NOTE, phrases.DISCLAIMER, phrases.END_MARKER
    sentence = _get_last_sentence(text)
    return any(pattern.match(sentence) for pattern in patterns) or is_commentary(sentence)


def _get_last_sentence(text: str) -> str:
    return "".join(split_sentences(text[-_MAX_SENTENCE_LENGTH:].rstrip())[-1:]).lstrip()
