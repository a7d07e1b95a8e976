"""The known languages, and language identification from the prefix of a text."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

CORPUS_LANGUAGE = "en"  # of the articles and of every row
_DATA = yaml.load(files("hero_data.text").joinpath("languages.yaml").read_bytes(), yaml.CSafeLoader)
LANGUAGE_NAMES: dict[str, str] = _DATA["names"]
LANGUAGE_SAMPLES: dict[str, str] = _DATA["samples"]
_PREFIX_LENGTH = 600


def detect_language(text: str) -> str:
    """Return the ISO 639-1 code of the most probable language in `LANGUAGE_SAMPLES`."""
    return _load_identifier(None).classify(text[:_PREFIX_LENGTH])[0]


def compute_relative_language_probability(text: str, language: str) -> float:
    """Return the probability of `language` divided by the highest probability of any language."""
    identifier = _load_identifier(None if language in LANGUAGE_SAMPLES else language)
    probabilities = dict(identifier.rank(text[:_PREFIX_LENGTH]))
    return probabilities[language] / max(probabilities.values())


@cache
def _load_identifier(extra_language: str | None) -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Unrestricted, py3langid misclassifies short English as Nigerian Pidgin, and Spanish as Galician.
    identifier.set_languages([*LANGUAGE_SAMPLES, *filter(None, [extra_language])])
    # py3langid would convert its float16 weights for each text.
    identifier.nb_ptc = identifier.nb_ptc.astype("float32", order="C")
    return identifier
