from collections import Counter

import pytest

from hero_data import load_manifest, plan_build
from hero_data.manifest.sampling import RAID_GRID
from hero_data.text.attacks import ATTACKS
from hero_data.text.homoglyphs import detector_input
from tests.fake_server import generate_prose, make_completion


@pytest.mark.parametrize(
    ("classes", "tasks"),
    [
        (["human", "generated"], {"generate": 3}),
        (["humanized"], {"generate": 3, "humanize": 3}),
        (["paraphrased", "translated_fr"], {"paraphrase": 3, "translate": 3, "translate_back": 3}),
    ],
)
def test_selected_classes_limit_plan_requests_and_rows(project, classes, tasks):
    project.settings["classes"] = classes
    assert plan_build(project.write_manifest()).requests == sum(tasks.values())
    project.build()
    assert Counter(project.server.list_tasks()) == tasks and not project.read_rejects()
    assert Counter(row["label"] for row in project.read_rows()) == dict.fromkeys(["human", *classes], 3)


def test_decodings_have_separate_sampling_rows_and_responses(project):
    async def respond_by_sampling(call):
        return make_completion(generate_prose(str(call.body), 8)) if call.task == "generate" else None

    project.server.handler = respond_by_sampling
    project.generator["sampling"] = {"temperature": 0.6, "top_p": 0.9}
    project.settings |= {"classes": ["generated", "humanized"], "decodings": "raid"}
    project.build()
    bodies = [call.body for call in project.server.calls if call.task == "generate"]
    assert Counter((body["temperature"], body["repetition_penalty"]) for body in bodies) == dict.fromkeys(
        [(0, 1), (1, 1), (0, 1.2), (1, 1.2)], 3
    )
    assert {body["top_p"] for body in bodies if body["temperature"]} == {1}
    rows = project.read_rows("humanized")
    assert Counter((row["generator"], row["decoding"]) for row in rows) == {("fake", n): 3 for n in RAID_GRID}
    assert (
        len({row["text"] for row in rows}) == 12
        and project.corpus.metadata["generators"]["fake"]["answers"] == 24
    )
    project.generator["decodings"] = ["greedy", {"name": "warm", "temperature": 0.9}]
    project.build()
    assert len(project.server.list_tasks()) == 6
    assert {row["decoding"] for row in project.read_rows()} == {None, "greedy", "warm"}


def test_failed_greedy_response_is_not_retried(project):
    async def fail_generation(call):
        return make_completion("...") if call.task == "generate" else None

    project.server.handler = fail_generation
    project.settings |= {"classes": "generated", "decodings": ["greedy", "sampling"], "attacks": "number"}
    project.build()
    temperatures = Counter(
        call.body["temperature"] for call in project.server.calls if call.task == "generate"
    )
    assert temperatures == {0: 3, 1: 9}
    assert Counter((reject["attack"], reject["reason"]) for reject in project.read_rejects()) == {
        (None, "empty"): 6,
        ("number", "nothing_to_attack"): 6,
    }


def test_attacks_apply_after_cleaning_to_all_rows_without_requests(project):
    project.settings["classes"] = ["generated"]
    project.build()
    unattacked_texts = {(row["source_id"], row["label"]): row["text"] for row in project.read_rows()}
    project.settings["attacks"] = ["all"]
    project.build()
    rows, fingerprint = project.read_rows(), project.corpus.fingerprint
    assert project.server.calls == []
    assert Counter(row["attack"] for row in project.read_rows("human")) == dict.fromkeys([None, *ATTACKS], 3)
    for row in rows:
        text = unattacked_texts[row["source_id"], row["label"]]
        if row["attack"] in ("homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"):
            assert row["text"] != text == detector_input(row["text"])
    project.build()
    assert project.corpus.fingerprint == fingerprint


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attacks": ["homoglif"]}, "`attacks`: unknown attack `homoglif`; use all, or any of homoglyph,"),
        ({"decodings": ["beam"]}, "`decodings`: unknown decoding setting `beam`; use raid, any of greedy,"),
        ({"decodings": ["raid", "greedy"]}, "`greedy` is listed twice"),
        ({"decodings": [{"name": "a"}, {"name": "b"}]}, "`fake (a)` and `fake (b)` have the same"),
        ({"decodings": [{"name": "a", "temprature": 1}]}, "did you mean `temperature`"),
        ({"classes": ["edited"]}, "unknown class `edited`"),
        ({"classes": ["human"]}, "at least one class that a generator writes"),
        ({"classes": ["translated_zh"], "languages": ["fr"]}, "not in `languages`"),
    ],
)
def test_invalid_setting_is_reported(project, settings, message):
    project.settings |= settings
    assert message in project.build(status=2).err


def test_bundled_raid_manifest_has_decoding_grid_and_all_attacks():
    manifest = load_manifest("raid")
    assert [name for _, name in manifest.generator_configs] == list(RAID_GRID) and manifest.attacks == tuple(
        ATTACKS
    )
