"""The boundaries between human and machine text, which must be ordinary sentence boundaries."""

import re
from itertools import accumulate, pairwise

from hero_data.text.phrases.vocabulary import TEXT
from hero_data.text.sentences import drop_unfinished_sentence, has_sentence_ending, split_sentences
from hero_data.text.similarity import WORD
from hero_data.text.spans import Span
from hero_data.text.tokens import count_tokens

_NGRAM_LENGTH, _MAX_REPEATED_FRACTION = 3, 0.5
# The gap marker of a prompt, or an ellipsis that stands for the human text.
_GAP_MARKER = re.compile(r"\[ ?(?:\.{3}|…) ?\]|\A\s*(?:\.{3}|…)|(?:\.{3}|…)\s*\Z")
# A response can imitate the gap marker's brackets.
_BRACKETED = re.compile(r"\A\s*\[([^\[\]]+)\]\s*\Z")
_TEXT_NOUN = re.compile(f"{TEXT}|gap|continuation|ending")
_INTRODUCTION = re.compile(r"\A[^\n]{0,200}:\n+")


def list_seam_offsets(text: str) -> list[int]:
    """Return the start of each sentence that follows a complete sentence."""
    sentences = split_sentences(text, refined=True)
    return [
        offset
        for offset, (previous, sentence) in zip(
            accumulate(map(len, sentences)), pairwise(sentences), strict=False
        )
        if has_sentence_ending(previous) and not sentence[0].islower()
    ]


def trim_insertion(text: str, context: str) -> str:
    """Return the complete sentences of `text`, without those at either end that repeat `context`."""
    text = _BRACKETED.sub(r"\1", _GAP_MARKER.sub("", _INTRODUCTION.sub("", text)))
    sentences = split_sentences(text.strip(), refined=True)
    context_words = _join_words(context)
    is_repeated = [_is_repeated(sentence, context_words) for sentence in sentences]
    if all(is_repeated):
        return "".join(sentences)  # The gates then report the repetition.
    pairs = zip(sentences, is_repeated, strict=True)
    is_new = [not (is_copy or sentence[0].islower()) for sentence, is_copy in pairs]
    if not any(is_new):
        return ""
    end = len(is_new) - is_new[::-1].index(True)
    return drop_unfinished_sentence("".join(sentences[is_new.index(True) : end]))


def find_enclosing_excerpt(text: str, span: Span, max_tokens: int) -> tuple[int, int] | None:
    """Return the longest range within `max_tokens` from a sentence before `span` to the one after it."""
    end = span.end + len(split_sentences(text[span.end :], refined=True)[0].rstrip())
    starts = [0, *accumulate(map(len, split_sentences(text[: span.start], refined=True)))][:-1]
    return next(((start, end) for start in starts if count_tokens(text[start:end]) <= max_tokens), None)


def find_repeated_sentence(text: str, context: str) -> str | None:
    """Return the first sentence of `text` that is mostly copied from `context`."""
    if not context:
        return None
    sentences, context_words = split_sentences(text, refined=True), _join_words(context)
    return next((sentence for sentence in sentences if _is_repeated(sentence, context_words)), None)


def find_instruction_phrase(text: str, instruction: str, article: str) -> str | None:
    """Return a term of `instruction` for its text, such as "the gap", that `text` has and `article` lacks."""
    text_words, article_words = _join_words(text), _join_words(article)
    for pair in pairwise(WORD.findall(instruction.lower())):
        phrase = f" {' '.join(pair)} "
        if _TEXT_NOUN.fullmatch(pair[1]) and phrase in text_words and phrase not in article_words:
            return phrase.strip()
    return None


def _join_words(text: str) -> str:
    return f" {' '.join(WORD.findall(text.lower()))} "


def _is_repeated(sentence: str, context_words: str) -> bool:
    words = WORD.findall(sentence.lower())
    starts = range(max(1, len(words) - _NGRAM_LENGTH + 1))
    count = sum(f" {' '.join(words[start : start + _NGRAM_LENGTH])} " in context_words for start in starts)
    return count > _MAX_REPEATED_FRACTION * len(starts)
