"""A text as normalized sentences, each with its offsets in the original string."""

import re
from itertools import islice
from typing import NamedTuple

from hero_data.text.homoglyphs import fold_homoglyphs
from hero_data.text.normalization import INVISIBLE, normalize_text
from hero_data.text.sentences import iter_sentences
from hero_data.text.unwrapping.markdown import strip_markdown

_VISIBLE = rf"(?!{INVISIBLE.pattern})\S"
_WORD = re.compile(rf"{_VISIBLE}(?:\S*{_VISIBLE})?")


class Sentence(NamedTuple):
    start: int
    end: int
    text: str  # what the encoder reads


def segment_text(text: str) -> list[Sentence]:
    """Return the sentences of `text`, except those that have only markup or invisible characters.

    Folding changes offsets but not the number of words, so each boundary is mapped back by its word index.
    """
    words, sentences, pending = _WORD.finditer(text), [], ""
    folded = fold_homoglyphs(text).replace("\r\n", "\n") + " "
    for chunk in iter_sentences(folded, refined=True):
        pending += chunk
        # A boundary after full-width punctuation can be inside a word.
        if pending[-1].isspace():
            matches = list(islice(words, len(pending.split())))
            if normalized := normalize_text(strip_markdown(pending)):
                sentences.append(Sentence(matches[0].start(), matches[-1].end(), normalized))
            pending = ""
    return sentences
