import json
from collections import Counter

import pytest

import hero_data
from tests.fake_server import generate_prose, make_completion

SIMPLIFIED = {"kind": "edited", "system": "You edit for the {desk} desk.", "prompt": "Simplify: {text}"}
EXPANDED = {"kind": "edited", "input": "simplified", "prompt": "Edit again: {text}"}


@pytest.fixture
def project(project):
    """Has a chain of two custom classes, and articles with braces in a kept column and in the text."""
    records = [
        {
            "id": index,
            "title": f"News {index}",
            "Desk": f"{{title}} {index}",
            "text": generate_prose(index, 8),
        }
        for index in range(4)
    ]
    records[0]["text"] = records[0]["text"].replace("near", "near {text} {0} {", 1)
    project.articles_file.write_text("\n".join(map(json.dumps, records)))
    project.settings["sources"][0]["keep_columns"] = ["desk"]
    project.settings |= {"tasks": {"simplified": dict(SIMPLIFIED), "expanded": dict(EXPANDED)}}
    project.settings |= {"classes": ["simplified", "expanded"], "match_lengths": False}

    async def reword_again(call):
        is_second = call.prompt.startswith("Edit again")
        return (
            make_completion(call.text.replace(" the ", " some ").replace(" a ", " one "))
            if is_second
            else None
        )

    project.server.handler = reword_again
    return project


def count_labels(project):
    return Counter(row["label"] for row in project.read_rows())


def test_custom_chain_has_system_message_metadata_and_declared_labels(project):
    project.build()
    assert count_labels(project) == {"human": 4, "simplified": 4, "expanded": 4}
    systems = {call.system for call in project.server.calls}
    assert systems == {None, *(f"You edit for the {{title}} {index} desk." for index in range(4))}
    assert sum("near {text} {0} {" in call.prompt for call in project.server.calls) == 2
    for row in project.read_rows("expanded"):
        assert row["metadata"] == [{"key": "desk", "value": f"{{title}} {row['original_id']}"}]
        assert 0 < row["edit_ratio"] < 0.5 and row["prompt_id"] == "0"
    assert project.corpus.labels["expanded"].parent == "simplified"


@pytest.mark.parametrize(
    ("task", "change", "expected_count"),
    [
        ("expanded", {"prompt": "Edit again, please: {text}"}, 4),
        ("simplified", {"prompt": "Simplify now: {text}"}, 8),
        ("simplified", {"system": "Be brief."}, 4),  # The fake server's response does not depend on it.
    ],
)
def test_edited_prompt_requests_only_its_branch(project, task, change, expected_count):
    project.settings["classes"].append("paraphrased")
    project.build()
    project.settings["tasks"][task] |= change
    project.build()
    assert project.server.list_tasks() == ["edit"] * expected_count


def test_new_alternative_requests_only_articles_that_draw_it(project):
    project.write_articles(30)
    del project.settings["sources"][0]["keep_columns"]
    prompts = ["Simplify: {text}", "Polish: {text}"]
    project.settings |= {"tasks": {"plain": {"kind": "edited", "prompt": prompts}}, "classes": ["plain"]}
    project.build()
    prompts.append("Revise: {text}")
    project.build()
    counts = Counter(row["prompt_id"] for row in project.read_rows("plain"))
    assert set(counts) == {"0", "1", "2"}
    assert [call.prompt[:6] for call in project.server.calls] == ["Revise"] * counts["2"]


def test_rejected_input_rejects_its_successor(project):
    async def refuse_all(call):
        return make_completion("I'm sorry, but I can't assist with that.")

    project.server.handler = refuse_all
    project.build()
    assert project.read_reject_reasons() == {("simplified", "refusal"), ("expanded", "no_simplified_text")}


def test_excluded_articles_are_not_expected_outputs(project):
    (project.directory / "blog.jsonl").write_text(json.dumps({"text": generate_prose("blog", 8)}))
    project.settings["sources"].append({"name": "blog", "path": "blog.jsonl"})
    project.settings["tasks"]["simplified"]["sources"] = ["town"]
    project.settings["tasks"]["expanded"]["fraction"] = 0.5
    request_count = hero_data.plan_build(project.write_manifest()).requests
    project.build()
    counts = count_labels(project)
    assert (counts["human"], counts["simplified"]) == (5, 4) and 0 < counts["expanded"] < 4
    assert project.read_rejects() == [] and len(project.server.list_tasks()) == request_count


def test_task_sampling_is_sent_and_recorded_unless_decoding_sets_it(project):
    project.generator["sampling"] = {"temperature": 0.5}
    project.settings["tasks"]["simplified"]["sampling"] = {"temperature": 1.5, "top_p": 0.5}

    def list_samplings():
        calls = [call for call in project.server.calls if not call.is_probe]
        return {(call.prompt[:4], call.body["temperature"], call.body.get("top_p")) for call in calls}

    project.build()
    assert list_samplings() == {("Simp", 1.5, 0.5), ("Edit", 0.5, None)}
    project.settings["decodings"] = [{"name": "cold", "temperature": 0.1}]
    project.build()
    assert list_samplings() == {("Simp", 0.1, 0.5), ("Edit", 0.1, None)}


def test_intermediate_step_need_not_resemble_input(project):
    async def respond_by_step(call):
        return make_completion(
            "Bridge, mayor, storm." if "Outline" in call.prompt else generate_prose(call.prompt, 8)
        )

    steps = [{"prompt": "Outline: {text}"}, {"prompt": "Write from: {text}"}]
    project.settings |= {
        "tasks": {"outlined": {"kind": "generated", "steps": steps}},
        "classes": ["outlined"],
    }
    project.server.handler = respond_by_step
    project.build()
    assert count_labels(project)["outlined"] == 4
    assert [call.prompt for call in project.server.calls].count("Write from: Bridge, mayor, storm.") == 4


def test_round_trips_use_any_pivot_language(project):
    project.settings |= {"languages": ["de", "ja"], "classes": ["translated"]}
    project.build()
    assert count_labels(project) == {"human": 4, "translated_de": 4, "translated_ja": 4}
    assert sum("into Japanese:" in call.prompt for call in project.server.calls) == 4


def test_paraphrase_attack_rewrites_every_row_once(project):
    async def reword_attack(call):
        return (
            make_completion(call.text.replace(" the ", " some ")) if call.prompt.startswith("Say") else None
        )

    project.server.handler = reword_attack
    project.settings["generators"].append(project.generator | {"name": "other", "revision": "2"})
    project.settings |= {"classes": ["generated", "infilled"], "attacks": ["paraphrase", "whitespace"]}
    request_count = hero_data.plan_build(project.write_manifest()).requests
    project.build()
    rows = [row for row in project.read_rows() if row["attack"] == "paraphrase"]
    assert Counter(row["label"] for row in rows) == {"human": 4, "generated": 8, "infilled": 8}
    assert all(" the " not in row["text"] for row in rows) and len(project.read_rows()) == 60
    assert {len(row["spans"]) for row in rows if row["label"] == "infilled"} == {3}
    assert len(project.server.list_tasks()) == request_count


def test_text_generated_from_short_class_has_length_of_article(project):
    async def summarize_or_expand(call):
        return make_completion(generate_prose(call.prompt, 2 if call.prompt.startswith("Summarize") else 40))

    project.write_articles(2, sentence_count=40)
    del project.settings["sources"][0]["keep_columns"]
    project.settings["tasks"] = {
        "summary": {
            "kind": "edited",
            "prompt": "Summarize: {text}",
            "gates": {"disabled": ["too_short", "low_fidelity"]},
        },
        "expanded": {
            "kind": "generated",
            "input": "summary",
            "prompt": "Expand to {sentences} lines: {text}",
        },
    }
    project.settings["classes"], project.server.handler = ["expanded"], summarize_or_expand
    project.build()
    assert [(row["sentences_asked"], row["sentences_written"]) for row in project.read_rows("expanded")] == [
        (40, 40)
    ] * 2


def test_corpus_records_effective_prompts_and_task_sampling(project):
    project.settings["tasks"] = {
        "paraphrased": {"prompt": "Polish: {text}", "sampling": {"temperature": 1.3}}
    }
    project.settings["decodings"] = [{"name": "cold", "temperature": 0.1}, {"name": "narrow", "top_p": 0.5}]
    project.settings["classes"] = ["generated", "paraphrased"]
    project.build()
    task = project.corpus.metadata["tasks"]["paraphrased"]
    assert (task["steps"][0]["prompt"], task["sampling"]["temperature"]) == (["Polish: {text}"], 1.3)
    assert list(project.corpus.metadata["prompts"]) == ["generate"]
