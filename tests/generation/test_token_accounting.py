import random

import pytest

from hero_data.text.sentences import split_sentences
from hero_data.text.tokens import count_tokens
from tests.fake_server import generate_prose, make_completion


def read_token_uses(project):
    """Return the uses that have tokens."""
    usage = project.corpus.metadata["generators"]["fake"]
    assert sum(usage["output_tokens_by_use"].values()) == usage["output_tokens"]
    return {use: count for use, count in usage["output_tokens_by_use"].items() if count}


def make_counted_completion(text, finish_reason="stop", **usage):
    """One token for each word, so that the expected counts are exact."""
    return make_completion(text, finish_reason, usage={"completion_tokens": len(text.split())} | usage)


def write_sentences(count):
    """Each sentence has 12 words and 13 tokens."""
    sentences = split_sentences(generate_prose(0, 200))
    return "".join([sentence for sentence in sentences if count_tokens(sentence) == 13][:count]).strip()


@pytest.mark.parametrize(
    ("response", "settings", "expected"),
    [
        (write_sentences(8), {}, {"rows": 84, "first_sentence": 12}),
        (
            f"Sure, here is the article:\n\n{write_sentences(8)}",
            {},
            {"rows": 84, "first_sentence": 12, "wrappers": 5},
        ),
        (write_sentences(8), {"window_tokens": 55}, {"rows": 48, "first_sentence": 12, "margin": 36}),
        (
            write_sentences(12),
            {"match_lengths": True},
            {"rows": 72, "first_sentence": 12, "length_matching": 60},
        ),
    ],
)
def test_accounting_attributes_removed_words_to_their_step(project, response, settings, expected):
    async def respond(call):
        return make_counted_completion(response)

    project.articles_file.write_text(f'{{"title": "News", "text": "{generate_prose(1, 8)}"}}\n')
    project.server.handler = respond
    project.settings |= {"classes": ["generated"], "match_lengths": False} | settings
    project.build()
    assert read_token_uses(project) == expected


def test_accounting_separates_retries_rejects_reasoning_and_unfinished_sentence(project):
    responses = [
        make_counted_completion("I cannot write that article."),
        make_counted_completion(
            f"{write_sentences(5)} The old",
            "length",
            completion_tokens=162,
            completion_tokens_details={"reasoning_tokens": 100},
        ),
        *(make_counted_completion("I cannot rewrite that.") for _ in range(3)),
    ]

    async def respond(call):
        return None if call.is_probe else responses.pop(0)

    project.write_articles(1)
    project.server.handler = respond
    project.generator["reasoning_tokens"] = 100
    project.settings |= {"classes": ["generated", "humanized"], "match_lengths": False, "window_tokens": 55}
    output = project.build().out
    expected = {"rows": 48, "first_sentence": 12, "margin": 2, "reasoning": 100, "retries": 5, "rejects": 12}
    assert read_token_uses(project) == expected
    assert "Output tokens: 179, with 26.8% in rows" in output and "Lost: 73.2% (reasoning 55.9%, " in output
    assert "55.9%" in (project.out / "report.html").read_text()


def test_accounting_loses_pivot_text_in_proportion_to_its_translation(project):
    async def respond(call):
        count = 1000 if call.task == "translate" else 0
        return make_completion(project.server.generate_text(call), usage={"completion_tokens": count})

    project.write_articles(1, sentence_count=10)
    project.server.handler = respond
    project.settings |= {"classes": ["translated_es"], "match_lengths": False}
    project.build()
    assert read_token_uses(project) == pytest.approx({"intermediate": 900, "first_sentence": 100}, abs=15)


def test_accounting_counts_unpublished_input_as_intermediate(project):
    project.write_articles(1)
    project.settings["classes"] = ["humanized"]
    project.build()
    generated_text = project.server.generate_text(next(c for c in project.server.calls if not c.is_probe))
    assert read_token_uses(project)["intermediate"] == len(generated_text) // 4


@pytest.mark.parametrize("seed", range(3))
def test_accounting_sums_to_output_tokens_under_random_failures(project, seed):
    async def fail_randomly(call):
        return make_completion("I cannot help with that.") if rng.random() < 0.3 else None

    rng = random.Random(seed)
    project.server.handler = fail_randomly
    project.write_articles(2, sentence_count=24)
    project.settings |= {
        "classes": ["humanized", "paraphrased", "translated_es", "continued", "infilled"],
        "window_tokens": [None, 64, 256][seed],
        "extents": [0.5, 0.51, 1],
        "attacks": ["paraphrase", "upper_lower"],
    }
    project.build()
    uses = read_token_uses(project)
    assert min(uses.values()) > 0 and {"rows", "retries"} <= uses.keys()
