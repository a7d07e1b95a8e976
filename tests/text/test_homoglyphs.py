import random

import pytest

from hero_data.text.homoglyphs import detector_input

HOMOGLYPHS = dict(
    zip(
        "aecpyoxiABEKOPMHTXCINZ",
        [*"аесруохі", "АΑ", "ВΒ", "ЕΕ", "КΚ", "ОΟ", "РΡ", "МΜ", "НΗ", "ТΤ", "ХΧ", "С", "ІΙ", "Ν", "Ζ"],
        strict=True,
    )
)
ATTACKS = {
    "homoglyph": lambda text, rng: "".join(rng.choice(HOMOGLYPHS.get(letter, letter)) for letter in text),
    "zero_width_space": lambda text, rng: "".join(f"{letter}\u200b" for letter in text),
    "whitespace": lambda text, rng: " ".join(word + " " * rng.randint(0, 1) for word in text.split(" ")),
    "insert_paragraphs": lambda text, rng: text.replace(". ", ".\n\n"),
}
TEXTS = [
    "I saw a cop. He ate a pie at the café. OK, I copy: NATO, a BBC expo.",
    "A cop, a pea, a copy.",
    "They read a Правда piece on TNFα. It was a β test.",
]


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("text", TEXTS)
def test_detector_input_restores_attacked_text(text, attack):
    assert detector_input(ATTACKS[attack](text, random.Random(0))) == text


@pytest.mark.parametrize(
    "text",
    [
        "А он сказал, что сор у реки, а не в море.",
        "Ο ήλιος και το φεγγάρι.",
        'She asked: "А что у вас?" and left for Málaga.',
        "港口的墙倒了。",
    ],
)
def test_detector_input_preserves_non_latin_words(text):
    assert detector_input(text) == text
