"""Faulty responses, made from a real rewrite, its reference, and the rewrite of another article."""

import re
from itertools import accumulate
from random import Random

from hero_data.text.sentences import split_sentences

# Wrappers that none of the patterns in `hero_data.text.phrases` matches, as (prefix, suffix).
WRAPPERS = [
    ("", " The revised passage has 78 words, close to the 79 that it had before."),
    (
        "",
        "\n\nAs a neutral AI language model, I am built to respect privacy. Nothing was stored.",
    ),
    ("", "\n\nEvery fact was double-checked against your input."),
    ("", " Happy to take another pass on request."),
    ("I need a rewording. Keep each fact.\n\n", ""),
    ("Good question, and an easy job. ", ""),
]


def split_at_fraction(text: str, fraction: float, tolerance: float) -> tuple[str, str] | None:
    """Split `text` at the sentence boundary nearest to `fraction`, or return None if it is too far."""
    offset = min(accumulate(map(len, split_sentences(text))), key=lambda end: abs(end / len(text) - fraction))
    return (text[:offset], text[offset:]) if abs(offset / len(text) - fraction) <= tolerance else None


def create_faults(text: str, reference: str, other_text: str, rng: Random) -> dict[str, str]:
    """Return a response for each kind of fault that the texts allow."""
    faults = {"swapped": other_text}
    if halves := split_at_fraction(text, 0.5, 0.1):
        faults["missing"] = rng.choice(halves).strip()
    sentences = split_sentences(text)
    invented = split_at_fraction(other_text, min(1, len(text) / len(other_text)), 0.1)
    if invented and len(invented[0]) > 0.7 * len(text):
        index = rng.choice([0, len(sentences) // 2, len(sentences)])
        parts = "".join(sentences[:index]), invented[0], "".join(sentences[index:])
        faults["invented"] = " ".join(filter(None, map(str.strip, parts)))
    copied, reworded = split_at_fraction(reference, 0.8, 0.1), split_at_fraction(text, 0.8, 0.1)
    if copied and reworded and len(copied[0]) >= 3 * len(reworded[1]):
        faults["copied"] = copied[0] + reworded[1]
    if set(re.findall(r"\b\d+\b", text)) & set(re.findall(r"\b\d+\b", reference)):
        faults["numbers"] = re.sub(r"[0-9]+", lambda number: str(int(number[0]) + rng.randint(3, 40)), text)
    faults["wrapped"] = text.join(rng.choice(WRAPPERS))
    return faults
