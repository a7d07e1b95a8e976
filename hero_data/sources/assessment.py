"""Whether a cleaned text is a usable article. This is most of the work of preparation."""

import re
from dataclasses import dataclass

from hero_data.sources.markup import strip_html
from hero_data.sources.minhash import compute_signatures
from hero_data.text.language import detect_language
from hero_data.text.sentences import split_sentences, truncate_to_tokens
from hero_data.text.tokens import count_tokens

LANGUAGE_PREFIX_CHARACTERS = 400
# U+FFFD, null bytes, terminal escape codes, and UTF-8 that was decoded as Windows-1252 or Latin-1.
_CORRUPT_CHARACTERS = re.compile("[\ufffd\0\x1b]|â[€\x80]|Ã(?<=[a-z]Ã)[\xa1-\xbf]")


@dataclass(frozen=True, slots=True)
class Assessment:
    reason: str = ""  # empty for a usable article, which alone has the fields after `detail`
    detail: str = ""
    title: str = ""
    title_inferred: bool = False
    text_length: int = 0  # of the prefix that remains after truncation
    signatures: str = ""  # in hexadecimal
    token_count: int = 0
    sentence_count: int = 0


def assess_text(full_text: str, raw_title: str, min_words: int, max_tokens: int) -> Assessment:
    """`full_text` is not empty, and has no markup, boilerplate or leading whitespace."""
    title = " ".join(strip_html(raw_title).split())
    for value in (title, full_text):
        if match := _CORRUPT_CHARACTERS.search(value):
            context = value[max(match.start() - 20, 0) : match.end() + 10]
            return Assessment("damaged", f"characters were lost or misread in {context!r}; check `encoding`")
    word_count = len(full_text.split(maxsplit=min_words))
    # Chinese and Japanese have few spaces, so `word_count` does not measure their length.
    is_identifiable = word_count >= min_words or len(full_text) >= 100
    if is_identifiable and (language := _detect_language(full_text)) != "en":
        return Assessment("not_english", f"the language is {language}")
    if word_count < min_words:
        return Assessment("too_short", f"{word_count} words, and `min_words` is {min_words}")
    text = truncate_to_tokens(full_text, max_tokens).rstrip()
    sentences, min_count = split_sentences(text), min(min_words // 2, max_tokens // 4)
    if (word_count := len(text[len(sentences[0]) :].split(maxsplit=min_count))) < min_count:
        detail = f"{word_count} words after the first sentence, and {min_count} are needed"
        return Assessment("too_short", detail)
    return Assessment(
        title=title or " ".join(sentences[0].split()),
        title_inferred=not title,
        text_length=len(text),
        # Articles can be similar in their full texts, or only in the prefixes that are stored.
        signatures=compute_signatures((full_text, text)).hex(),
        token_count=count_tokens(text),
        sentence_count=len(sentences),
    )


def _detect_language(text: str) -> str:
    """A non-English prefix may be a list of names or a quotation, so the middle of `text` then decides."""
    language = detect_language(text[:LANGUAGE_PREFIX_CHARACTERS])
    return language if language == "en" else detect_language(text[len(text) // 3 :])
