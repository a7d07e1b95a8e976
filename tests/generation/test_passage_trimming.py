import json
import random

import pytest

from hero_data.generation import executor
from hero_data.text.sentences import split_sentences
from hero_data.text.tokens import count_tokens
from tests.fake_server import generate_prose, make_completion

SENTENCES = [sentence.strip() for sentence in split_sentences(generate_prose(0, 30))]


@pytest.fixture
def short_generation(project):
    """An article of 30 sentences, whose generated text has 12."""

    async def generate_short_text(call):
        return make_completion(generate_prose(call.prompt, 12)) if call.task == "generate" else None

    project.server.handler = generate_short_text
    project.write_articles(1, sentence_count=30)
    project.settings |= {"classes": ["generated", "translated_es"], "window_tokens": 512}


def list_sent_indices(project):
    """Return the indices of the sentences that the last build sent for translation."""
    text = " ".join(call.text for call in project.server.calls if call.task == "translate")
    return [index for index, sentence in enumerate(SENTENCES) if sentence in text]


def build_without_trimming(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(executor, "is_trimmable", lambda *_: False)
        project.build()
    rows = project.read_rows()
    # Only the responses remain, as after an upgrade.
    (project.out / "answers").rename(project.directory / "answers")
    project.out.rename(project.directory / "untrimmed")
    project.out.mkdir()
    for path in (project.directory / "untrimmed").glob(".hero*"):
        path.rename(project.out / path.name)
    (project.directory / "answers").rename(project.out / "answers")
    return rows


def test_trimming_sends_only_sentences_within_common_length(project, short_generation):
    project.build()
    indices = list_sent_indices(project)
    assert indices in (list(range(1, 12)), list(range(1, 13)))
    (human,), (translated,) = project.read_rows("human"), project.read_rows("translated_es")
    assert [span["label"] for span in translated["spans"]] == ["translated_es"]
    assert translated["text"].split()[1:4] == human["text"].split()[1:4] == SENTENCES[1].split()[1:4]
    assert len(split_sentences(translated["text"])) == len(split_sentences(human["text"])) == 10
    project.build()
    assert project.server.list_tasks() == []


@pytest.mark.parametrize(
    ("settings", "first_index"),
    [({"match_lengths": False}, 1), ({"decodings": ["greedy", "sampling"]}, 1), ({"window_tokens": None}, 0)],
)
def test_trimming_retains_end_unless_common_length_is_known(project, short_generation, settings, first_index):
    project.settings |= settings
    project.build()
    assert list_sent_indices(project) == list(range(first_index, 30))


def test_trimming_reuses_cached_full_passages(project, short_generation, monkeypatch):
    expected_rows = build_without_trimming(project, monkeypatch)
    project.build()
    assert project.server.list_tasks() == [] and project.read_rows() == expected_rows


def test_trimming_does_not_wait_for_later_sampling_phase(project, short_generation):
    project.settings["tasks"] = {"polished": {"sampling": {"temperature": 0.3}}}
    project.settings["classes"] = ["translated_es", "polished"]
    project.build()
    assert len(project.read_rows()) == 3


@pytest.mark.parametrize("seed", range(3))
def test_trimmed_rows_have_no_human_text(project, seed):
    """Every class starts at the same sentence, whatever precedes it."""
    rng = random.Random(seed)
    prefixes = [
        "",
        "Town news\n\n",
        "BREAKING\n",
        "It began (as Mr. Hill said. Twice) at noon. ",
        '"Why?" he asked. ',
    ]
    prefixes += [f"{generate_prose(seed, 9).replace('.', ',')} and so on. ", "**Update.** ", "In the U.S. "]
    records = [
        {"title": "Town news", "text": prefix + generate_prose(f"{seed} {prefix}", rng.randint(6, 20))}
        for prefix in prefixes
    ]
    project.articles_file.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    project.settings |= {
        "classes": ["paraphrased", "translated_es"],
        "window_tokens": rng.choice([48, 128, 512]),
        "attacks": ["paraphrase"],
        "gates": {"disabled": ["copy", "looping", "low_fidelity", "untranslated"]},
    }
    project.build()
    human_texts = {row["source_id"]: row["text"] for row in project.read_rows("human") if not row["attack"]}
    rows = project.read_rows("translated_es")
    assert len(rows) >= 12
    for row in rows:
        human_text = human_texts[row["source_id"]]
        assert [span["label"] for span in row["spans"]] == ["translated_es"]
        assert row["text"].split()[1:4] == human_text.split()[1:4]
        assert abs(count_tokens(row["text"]) - count_tokens(human_text)) < 14
