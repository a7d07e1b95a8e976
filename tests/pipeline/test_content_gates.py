import json
from pathlib import Path

import pytest
import yaml

from hero_data.detector.inputs import preprocess_text
from tests.fake_server import make_completion
from tests.text.harbour import REFERENCE, REWRITE, UNRELATED

ORIGINAL, BODY = " ".join(REFERENCE), " ".join(REWRITE)
PAPER_GATES = yaml.safe_load((Path(__file__).parents[2] / "manifests/paper.yaml").read_text())["gates"]
UNFAITHFUL_RESPONSES = {
    "invented": " ".join(UNRELATED + REWRITE),
    "missing": " ".join(REWRITE[3:]),
    "swapped": " ".join(UNRELATED),
    "numbers": BODY.replace("14", "19").replace("35", "53").replace("eighteen", "thirty"),
}


def build_with_response(project, response, label="paraphrased", text=ORIGINAL, **settings):
    """Return the rows of `label`. `response` is the paraphrase and the back-translation."""

    async def respond(call):
        is_replaced = call.task in ("paraphrase", "translate_back")
        return make_completion(response(call) if callable(response) else response) if is_replaced else None

    project.server.handler = respond
    project.articles_file.write_text(json.dumps({"title": "Harbour wall", "text": text}))
    project.settings |= {"classes": ["human", label], "match_lengths": False} | settings
    project.build()
    return project.read_rows(label)


@pytest.mark.parametrize("response", UNFAITHFUL_RESPONSES.values(), ids=UNFAITHFUL_RESPONSES)
def test_build_rejects_unfaithful_paraphrase(project, response):
    assert build_with_response(project, response) == []
    assert project.read_reject_reasons() == {("paraphrased", "low_fidelity")}


@pytest.mark.parametrize("gates", [{"min_fidelity": 0}, {"disabled": ["low_fidelity"]}, PAPER_GATES])
def test_build_keeps_unfaithful_round_trip_without_fidelity_gate(project, gates):
    (row,) = build_with_response(project, " ".join(UNRELATED), "translated_es", gates=gates)
    assert row["text"] == " ".join(UNRELATED[1:]) and row["fidelity"] < 0.1


@pytest.mark.parametrize(
    ("response", "reason"),
    [(" ".join(REFERENCE[:5] + REWRITE[5:]), "copy"), (BODY.replace("pledged", "pled\ufffdged"), "damaged")],
)
def test_build_rejects_mostly_copied_or_damaged_paraphrase(project, response, reason):
    assert build_with_response(project, response) == []
    assert project.read_reject_reasons() == {("paraphrased", reason)}


def test_build_trims_reasoning_and_postamble_and_replays_same_decision(project):
    response = (
        f"<|channel>thought\nI need a rewording. Keep each fact.<channel|>{BODY} The revised passage has 78 "
        "words, close to the 79 that it had before.\n\nAs a neutral AI language model, I respect privacy."
    )
    (row,) = build_with_response(project, response)
    assert (row["text"], row["raw_text"]) == (" ".join(REWRITE[1:]), response)
    assert build_with_response(project, response) == [row] and project.server.calls == []


@pytest.mark.parametrize(("passage_tokens", "request_count"), [(None, 3), (40, 2)])
def test_build_rejects_exact_round_trip(project, passage_tokens, request_count):
    def return_original(call):
        return project.server._originals[call.text].replace("January.", "January!")

    assert build_with_response(project, return_original, "translated_es", passage_tokens=passage_tokens) == []
    assert project.read_reject_reasons() == {("translated_es", "copy")}
    assert project.server.list_tasks().count("translate_back") == request_count
    assert len(build_with_response(project, return_original, "translated_es", gates=PAPER_GATES)) == 1


@pytest.mark.parametrize("token", ["<|im_end|>", "</think>", "</s>", "[INST]", "<think>"])
def test_special_token_truncates_neither_human_row_nor_detector_input(project, token):
    remainder = f"A sign on it reads {token} in red. {' '.join(REFERENCE[1:])}"
    text = f"{REFERENCE[0]} {remainder}"
    assert preprocess_text(text, skip_cleaning=False) == preprocess_text(remainder, skip_cleaning=True)
    build_with_response(project, BODY, text=text)
    assert project.read_rows("human")[0]["text"].endswith(" ".join(["in red.", *REFERENCE[1:]]))


def test_build_without_embedding_model_explains_setup(project):
    async def respond(call):
        return make_completion(" ".join(UNRELATED)) if call.task == "paraphrase" else None

    project.server.handler = respond
    project.settings["gates"] = {"embedding_model": "./missing"}
    assert "hf download minishlab/potion-base-8M" in project.build(status=2).err


def test_missing_embedding_model_is_reported_before_engine_starts(project, engine):
    project.settings["gates"] = {"embedding_model": "./missing"}
    assert "cannot load the embedding model" in project.build(status=2).err
    assert engine.starts == []
    project.settings["classes"] = ["human", "generated"]
    project.build()
    assert len(project.read_rows("generated")) == 3
