"""RAID's `synonym` attack: a masked language model proposes words, and word vectors select near synonyms."""

import re
from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from hero_data.text.edits import Edit, Replacements, expand_edits
from hero_data.text.lexicon import PLAIN_WORD, is_english_word
from hero_data.text.similarity import STOP_WORDS

# Returns, for each of the words, the substitutes that fit its context, by descending probability.
type WordPredictor = Callable[[str, Sequence[re.Match[str]]], list[dict[str, float]]]
type Embedder = Callable[[Sequence[str]], NDArray[np.float64]]

MAX_WORD_FRACTION = 0.5
# In the default embeddings, antonyms such as imports and exports reach about 0.5.
MIN_SIMILARITY = 0.6
# Their nearest vectors are other members of their series, which would change a fact.
_SERIES_WORD = re.compile(
    r"(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven"
    r"|eigh|nine)ty|dozen|hundred|thousand|\w+illion|first|second|third|fifth|ninth|eighth|twice|half"
    r"|minute|hour|day|night|week|month|year|decade|century|today|tonight|tomorrow|yesterday|morning"
    r"|afternoon|evening|husband|wife|wives|(grand)?(father|mother|son|daughter)|brother|sister|uncle|aunt"
    r"|(boy|girl)(friend)?|\w*m[ae]n|(fe)?male|question|answer)(th)?(s|ly)?"
)
_FUNCTION_WORD = re.compile(
    r"(some|any|every|no)(one|body|thing|where|how|times)|\w*ever|none|always|n?either|every|another|many|less"
    r"|(al)?though|whether|unless|whereas|since|among|across|along|(a)?round|behind|beneath|besides?|beyond"
    r"|inside|outside|onto|towards?|with(in|out)|throughout|despite|thus|hence|therefore|yet|yes|per|via|cannot"
)
_SUFFIX = re.compile(r"(?:ing|ed|ly|est|(?<![su])s)?$")


def replace_with_synonyms(
    predict_words: WordPredictor, embed: Embedder, text: str, rng: Random
) -> Replacements:
    """Make the most probable replacements. Capitalised words are retained, since most are names."""
    words = [word for word in PLAIN_WORD.finditer(text) if _is_content_word(word[0])]
    ranking = []
    for word, substitutes in zip(words, predict_words(text, words), strict=True):
        candidates = [other for other in substitutes if _is_content_word(other) and _can_replace(word, other)]
        if synonym := _find_synonym(word[0], candidates, embed):
            ranking.append((-substitutes[synonym], Edit(*word.span(), synonym)))
    return expand_edits(
        text, [edit for _, edit in sorted(ranking)[: int(MAX_WORD_FRACTION * len(text.split()))]]
    )


def _is_content_word(word: str) -> bool:
    is_excluded = (
        len(word) < 3 or word in STOP_WORDS or _FUNCTION_WORD.fullmatch(word) or _SERIES_WORD.fullmatch(word)
    )
    return word.islower() and not is_excluded and is_english_word(word)


def _can_replace(match: re.Match[str], substitute: str) -> bool:
    """Require another stem with the same inflection, and agreement with a preceding `a` or `an`."""
    word = match[0]
    # The forms of an irregular word, such as `think` and `thought`, are short and have one initial.
    stem_length = 1 if min(len(word), len(substitute)) <= 5 else 4
    if word in substitute or substitute in word or word[:stem_length] == substitute[:stem_length]:
        return False
    follows_article = re.search(r"\b[Aa]n? $", match.string[max(match.start() - 4, 0) : match.start()])
    if follows_article and (word[0] in "aeiou") != (substitute[0] in "aeiou"):
        return False
    return _SUFFIX.findall(word)[0] == _SUFFIX.findall(substitute)[0]


def _find_synonym(word: str, candidates: list[str], embed: Embedder) -> str | None:
    vectors = embed([word, *candidates])
    norms = np.linalg.norm(vectors, axis=1)
    is_similar = vectors[1:] @ vectors[0] > MIN_SIMILARITY * norms[1:] * norms[0]
    return candidates[is_similar.argmax()] if is_similar.any() else None
