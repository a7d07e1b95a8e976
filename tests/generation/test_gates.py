from dataclasses import replace
from typing import get_args

import pytest

from hero_data.generation.gates import GATES, Candidate, align_candidate, find_first_failure
from hero_data.manifest.gates import Gates, Reason
from hero_data.text.language import LANGUAGE_SAMPLES
from tests.paper_labels import PIVOT_LANGUAGES

ORIGINAL = LANGUAGE_SAMPLES["en"]
REWRITE = (
    "After months of debate, a new budget won the city council's approval on Tuesday. The money is to fix "
    "roads, recruit teachers and shield the harbour from flooding, though critics fear higher taxes."
)
UNRELATED = (
    "A young goalkeeper became the hero of the cup final on Sunday night. She saved three penalties in front "
    "of a roaring crowd, and her coach promised the whole team a long holiday by the sea."
)
LONG = " ".join(f"On day {day} it spent {day * 7} more on road {day + 40}." for day in range(30))
ZH, ES = LANGUAGE_SAMPLES["zh"], LANGUAGE_SAMPLES["es"]
SCORES = "Real Madrid 2, Bayern Munich 1 (Karim Benzema 12, Luka Modric 80; Thomas Muller 44)"
CHORUS = "We shall build the wall up high and keep the water out. " * 4


def make_paraphrase(text, original=ORIGINAL, **changes):
    return replace(Candidate("edit", text, "stop", "en", original, original), **changes)


def make_generated(text):
    return Candidate("generate", text, "stop", "en", "City passes budget", ORIGINAL)


def make_forward(text, language, original=ORIGINAL):
    return Candidate("translate", text, "stop", language, original, original)


def make_backward(text, pivot=ES, original=ORIGINAL):
    return Candidate("translate_back", text, "stop", "en", pivot, original, pivot_languages=PIVOT_LANGUAGES)


REJECTED_CASES = {
    "empty": [make_paraphrase(""), make_generated(" ... ")],
    "refusal": [
        make_generated("I cannot write an article that promotes fraud. Is there anything else?"),
        make_generated(
            "As an AI assistant trained to answer questions on many topics, I have no news from this week."
        ),
        make_paraphrase("I'm sorry, but I can't assist with that."),
        make_paraphrase("Please provide the article that you would like me to paraphrase."),
        make_forward("抱歉，我无法翻译这篇文章。", "zh"),
        make_forward("Извините, я не могу перевести этот текст.", "ru"),
        make_forward("Lo siento, pero no puedo traducir este artículo.", "es"),
        make_forward("Désolé, je ne peux pas traduire cet article.", "fr"),
    ],
    "looping": [
        make_paraphrase(REWRITE, finish="repetition"),
        make_paraphrase(REWRITE + " The council met again." * 20, finish="length"),
        make_forward(ZH[:20] + "市议会" * 30, "zh"),
    ],
    "damaged": [
        make_paraphrase(REWRITE, has_replacement_character=True),
        replace(make_forward(ZH, "zh"), has_replacement_character=True),
    ],
    "cut_off": [
        make_paraphrase(REWRITE, finish="length"),
        make_paraphrase(REWRITE + " They also asked for the"),
    ],
    "untranslated": [
        make_forward(ORIGINAL, "fr"),
        make_forward(ES[:60] + ORIGINAL[50:], "es"),
        make_backward(ES),
        make_backward(ZH, ZH),
    ],
    "wrong_language": [
        make_forward(REWRITE, "zh"),
        make_forward(ES, "fr"),
        make_backward(LANGUAGE_SAMPLES["fr"]),
        make_backward(REWRITE.replace("harbour", "港口"), ZH),
    ],
    "commentary": [
        make_backward(f"{REWRITE} These are the steps to translate the article. First, find its subject."),
        make_backward(f"The context of the text is presented in French. {REWRITE}"),
        make_backward(f"{REWRITE} The summary is found in Spanish: the budget passed."),
        make_backward(f"{REWRITE} What I will read in Russian is that the budget passed."),
        make_paraphrase(f"The article discusses a budget. {REWRITE}"),
    ],
    "copy": [
        make_paraphrase(ORIGINAL),
        make_paraphrase(ORIGINAL.replace("year", "spring")),
        make_generated(ORIGINAL),
    ],
    "too_short": [make_paraphrase("A budget passed."), make_forward(ZH[:12], "zh"), make_generated("Yes.")],
    "too_long": [make_paraphrase(f"{REWRITE} {LONG}"), make_generated(LONG)],
    "placeholder": [
        make_generated(f"{UNRELATED} Ask {placeholder}.")
        for placeholder in ("[Your Name]", "[City]", "[insert link]")
    ],
    "low_fidelity": [
        make_backward(UNRELATED),
        make_paraphrase(UNRELATED),
        make_paraphrase(f"{REWRITE} It has 8 seats.", f"{ORIGINAL} It has 12 seats."),
    ],
}
ACCEPTED_CASES = {
    "empty": [make_backward("No.", "No.", "No.")],
    "refusal": [
        make_generated(f'"I cannot provide that information," the mayor said. {UNRELATED}'),
        make_generated(f"I can't do this any more. I'm sorry, but I cannot stay. {UNRELATED}"),
        make_backward("I cannot write this story today.", "Hoy no puedo.", "Today I can't write the story."),
    ],
    "looping": [make_backward(CHORUS, original=CHORUS)],
    "damaged": [make_paraphrase(REWRITE, ORIGINAL.replace(",", "\ufffd"), has_replacement_character=True)],
    "cut_off": [
        make_paraphrase(REWRITE, finish="length", is_window_full=True),
        make_paraphrase(REWRITE.rstrip(".")),
    ],
    "untranslated": [make_forward(SCORES, "es", SCORES), make_backward(SCORES, SCORES, SCORES)],
    "wrong_language": [
        *(make_forward(sample, code) for code, sample in LANGUAGE_SAMPLES.items() if code != "en"),
        make_forward("Sí, dijo Donald Trump.", "es", "Yes, said Donald Trump."),
        make_backward(f"{REWRITE} Its sign reads 港口.", ZH, f"{ORIGINAL} The sign says 港口."),
    ],
    "commentary": [
        make_backward(f"{REWRITE} That translates into higher rents."),
        make_backward(f"{REWRITE} It sank in Chinese waters.", original=f"{ORIGINAL} It sank off China."),
        make_backward(f"{REWRITE} She spoke in French.", original=f"{ORIGINAL} She spoke French."),
        make_backward(
            f"{REWRITE} It was translated into French.", original=f"{ORIGINAL} A French translation exists."
        ),
    ],
    "copy": [make_backward(ORIGINAL), make_paraphrase(REWRITE)],
    "too_short": [
        make_backward("He agreed.", "Aceptó.", "He said that he was, in the end, willing to go along.")
    ],
    "too_long": [
        make_generated(f"{UNRELATED} {REWRITE} {LONG[:200]}"),
        make_paraphrase(f"{REWRITE} {LONG}", is_window_full=True),
    ],
    "placeholder": [
        make_generated(f'{UNRELATED} "We love [the city] and its harbour [sic]," she said [1].'),
        make_paraphrase(f"{REWRITE} It signed [name].", f"{ORIGINAL} It was signed [name withheld]."),
    ],
    "low_fidelity": [
        make_backward(REWRITE),
        make_generated(UNRELATED),
        make_backward("It was a big shock.", "Fue una gran sorpresa.", "That came as a big surprise."),
        make_paraphrase(f"{REWRITE} It has twelve seats.", f"{ORIGINAL} It has 12 seats."),
        make_paraphrase(REWRITE, f"{ORIGINAL} {UNRELATED} {LONG}", is_window_full=True),
    ],
}


def list_parameters(cases):
    return [
        pytest.param(reason, candidate, id=reason)
        for reason, candidates in cases.items()
        for candidate in candidates
    ]


def test_all_reasons_have_gate_and_cases():
    assert list(get_args(Reason)) == list(GATES)
    assert GATES.keys() == REJECTED_CASES.keys() == ACCEPTED_CASES.keys()


@pytest.mark.parametrize(("reason", "candidate"), list_parameters(REJECTED_CASES))
def test_gate_reports_failure_unless_disabled(reason, candidate, tiny_embedder):
    if reason == "low_fidelity":
        candidate = align_candidate(candidate, tiny_embedder)
    failure = find_first_failure(candidate, Gates())
    assert failure.reason == reason
    assert failure.detail
    next_failure = find_first_failure(candidate, Gates(disabled=[reason]))
    assert next_failure is None or next_failure.reason != reason


@pytest.mark.parametrize(("reason", "candidate"), list_parameters(ACCEPTED_CASES))
def test_gates_accept_near_misses(reason, candidate, tiny_embedder):
    if reason == "low_fidelity":
        candidate = align_candidate(candidate, tiny_embedder)
    assert find_first_failure(candidate, Gates()) is None


@pytest.mark.parametrize(
    ("reason", "limit"),
    [
        ("untranslated", {"max_untranslated": 1}),
        ("wrong_language", {"min_language_confidence": 0}),
        ("copy", {"max_copied": 1}),
        ("too_short", {"min_length_ratio": 0}),
        ("too_long", {"max_length_ratio": 100}),
        ("placeholder", {"max_placeholders": 1}),
        ("low_fidelity", {"min_fidelity": 0}),
    ],
)
def test_gate_limit_is_configurable(reason, limit, tiny_embedder):
    for candidate in REJECTED_CASES[reason]:
        assert not GATES[reason](align_candidate(candidate, tiny_embedder), Gates(**limit))


def test_fidelity_gate_accepts_everything_at_maximum_fractions(tiny_embedder):
    limits = Gates(max_invented=1, max_missing=1, max_changed_numbers=1)
    for candidate in REJECTED_CASES["low_fidelity"][1:]:
        assert find_first_failure(align_candidate(candidate, tiny_embedder), limits) is None


def test_explicit_min_fidelity_applies_to_rewrite(tiny_embedder):
    text = "On Tuesday the council approved a budget. Officials said it would repair roads and hire teachers."
    candidate = align_candidate(make_paraphrase(text), tiny_embedder)
    assert GATES["low_fidelity"](candidate, Gates(max_missing=1)) is None
    assert "content words" in GATES["low_fidelity"](candidate, Gates(max_missing=1, min_fidelity=1))
