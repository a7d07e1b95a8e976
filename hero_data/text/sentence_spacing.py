"""Repair of sentences with no space between them, as in text that was scraped without paragraph breaks."""

import re

from hero_data.text.sentences import SENTENCE_STARTERS

_CANDIDATE = re.compile(r"""[.!?]["')]{0,2}[A-Z]""")
_JUNCTION = re.compile(
    r"(?<!\S)(?P<address>\S*?(?:[\\@_=]|(?<!\d)/|www\.)\S*+)"
    r"""|(?<![.!?])(?P<punctuation>[.!?]++\)?)(?P<quotes>["']{0,2})(?=(?P<word>[A-Z]\w*+)(?P<suffix>.?))"""
)
_WORD_DELIMITER = re.compile(r"[^\w.]")
_CAPITALIZED_WORD = re.compile(r"(?:Ma?c)?[A-Z][a-z]+")
_NAME_SUFFIXES = frozenset(
    "ai app biz ca cn co com cpp css csv de doc docx edu eu exe fm fr gif gov htm html info io jpeg jpg js "
    "json ly md mp3 mp4 net org pdf php png py ru ts tv txt uk us xls xlsx xml yaml zip".split()
)
_TITLES = ("Dr", "Mr", "Mrs", "Ms")
_MAX_WORD_LENGTH = 40


def insert_sentence_spaces(text: str) -> str:
    """Separate "pier.The", but not "example.Com", "Node.JS" or "U.S.A". `text` has ASCII quotes."""
    if not _CANDIDATE.search(text):
        return text
    opening_offsets: set[int] = set()

    def separate_sentences(junction: re.Match[str]) -> str:
        if junction["address"] or not _is_sentence_junction(junction):
            return junction[0]
        punctuation, quotes, offset = junction["punctuation"], junction["quotes"], junction.start("quotes")
        if len(quotes) == 1 and not _is_in_quotation(text, offset, opening_offsets):
            opening_offsets.add(offset)
            return f"{punctuation} {quotes}"
        opening_offsets.add(offset + 1)
        return f"{punctuation}{quotes[:1]} {quotes[1:]}"

    return _JUNCTION.sub(separate_sentences, text)


def _is_in_quotation(text: str, offset: int, opening_offsets: set[int]) -> bool:
    """Return whether the last quote like the one at `offset` opened a quotation."""
    previous = text.rfind(text[offset], 0, offset)
    return previous in opening_offsets or previous == 0 or (previous > 0 and text[previous - 1] in " ([")


def _is_sentence_junction(junction: re.Match[str]) -> bool:
    preceding = junction.string[max(0, junction.start() - _MAX_WORD_LENGTH) : junction.start()]
    punctuation, word, suffix = junction["punctuation"], junction["word"], junction["suffix"]
    if not preceding or ".." in punctuation:
        return False
    previous_word = _WORD_DELIMITER.split(preceding)[-1]
    follows_word = previous_word[-2:].isalnum() and len(previous_word) > 1
    follows_closer = preceding[-1] in ")]\"'%"
    if punctuation != "." or junction["quotes"]:
        return follows_word or (follows_closer and punctuation[0] == ".")
    if word in _TITLES or (word.istitle() and word.lower() in SENTENCE_STARTERS and suffix not in (".", "(")):
        # "A" and "I" also end dotted initials.
        return len(word) > 1 or follows_word or not previous_word
    is_initial = len(word) == 1 and suffix in (".", "&")
    if (suffix in (".", "(") and not is_initial) or word.lower() in _NAME_SUFFIXES or "." in previous_word:
        return False
    if word.isupper():
        # Constants and citations, such as "Math.PI" and "Fed.R.", have a short capitalized word on the left.
        min_length = 6 if previous_word.istitle() else 3
        is_plain_word = previous_word[1:].islower() and len(previous_word) >= min_length
        return (follows_closer or is_plain_word) and word.isalpha() and (len(word) > 1 or is_initial)
    # A short capitalized word is usually an abbreviation or part of a name, as in "Ph.Ds".
    is_short_name = previous_word.istitle() and len(previous_word) < 4
    return bool(_CAPITALIZED_WORD.fullmatch(word)) and (follows_closer or follows_word) and not is_short_name
