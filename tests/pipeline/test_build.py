import asyncio
import json
import shutil
from collections import Counter

import pytest

import hero_data
from hero_data.generation import scheduler
from hero_data.text.sentences import split_sentences
from hero_data.text.tokens import count_tokens
from tests.fake_server import generate_prose, make_completion
from tests.paper_labels import LABELS


@pytest.fixture
def sequential_requests(project, monkeypatch):
    """One request at a time, and no race between the next request and the gates' thread."""

    async def call_inline(worker, method, *arguments):
        return worker.pool.submit_call(method, *arguments).result()

    monkeypatch.setattr(scheduler._Worker, "call_runner", call_inline)
    project.generator["concurrency"] = 1


def test_build_produces_eight_classes_from_eleven_requests_per_article(project):
    result = project.build()
    assert Counter(row["label"] for row in project.read_rows()) == dict.fromkeys(LABELS, 3)
    assert Counter(project.server.list_tasks()) == {
        "generate": 3,
        "humanize": 3,
        "paraphrase": 3,
        "translate": 12,
        "translate_back": 12,
    }
    assert all(label in result.out for label in LABELS)


def test_prompts_match_paper_and_include_sentence_count(project):
    project.write_articles(1)
    project.build()
    prompts = [call.prompt for call in project.server.calls]
    assert (
        "Write an article on the following title, ensuring that the article consists of approximately 8 "
        "sentences: Town news, part 0"
    ) in prompts
    assert f"Paraphrase the following article: {generate_prose(0, 8)}" in prompts
    assert f"Translate the following article into Russian: {generate_prose(0, 8)}" in prompts
    generated = project.read_rows("generated")[0]["raw_text"]
    assert f"Rewrite this text to make it sound more natural and human-written: {generated}" in prompts


def test_build_strips_preamble_then_first_sentence(project):
    async def add_preamble(call):
        if call.task in ("paraphrase", "translate_back", "generate", "humanize"):
            return make_completion(
                f"Sure! Here is the text you asked for:\n\n{project.server.generate_text(call)}"
            )
        return None

    project.server.handler = add_preamble
    project.settings["match_lengths"] = False
    project.build()
    assert len(project.read_rows()) == 24
    for row in project.read_rows():
        assert row["text"] == "".join(split_sentences(row["raw_text"].rpartition("\n")[2])[1:])
    assert not any("Sure!" in call.prompt for call in project.server.calls)


def test_bleu_and_pivot_are_set_only_for_round_trips(project):
    project.settings["bleu_bins"] = {"low_under": 0, "high_from": 99}
    project.build()
    for row in project.read_rows():
        if row["label"].startswith("translated"):
            assert 0 < row["bleu"] < 99 and row["bleu_bin"] == "medium" and row["pivot_text"]
        else:
            assert row["bleu"] is row["bleu_bin"] is row["pivot_text"] is None


def test_long_article_is_translated_in_ordered_passages(project):
    project.write_articles(1, sentence_count=45)
    project.settings |= {"languages": ["fr"], "match_lengths": False}
    project.build()
    assert project.server.list_tasks().count("translate") == 6
    translated, human = (
        split_sentences(project.read_rows(label)[0]["text"]) for label in ("translated_fr", "human")
    )
    assert [sentence.split()[1:6] for sentence in translated] == [sentence.split()[1:6] for sentence in human]


def test_window_truncates_inputs_and_rows_at_sentence_end(project):
    async def truncate_to_max_tokens(call):
        if call.task == "generate":
            return make_completion(
                project.server.generate_text(call)[: call.body["max_tokens"] * 4], "length"
            )
        return None

    project.server.handler = truncate_to_max_tokens
    project.write_articles(2, sentence_count=60)
    project.settings |= {"window_tokens": 100, "match_lengths": False}
    project.build()
    assert len(project.read_rows()) == 16
    assert all(
        80 < count_tokens(row["text"]) <= 100 and row["text"].endswith(".") for row in project.read_rows()
    )
    assert all(
        count_tokens(call.text) < 120 for call in project.server.calls if call.task != "translate_back"
    )
    assert {row["sentences_asked"] for row in project.read_rows("generated")} == {60}


@pytest.mark.parametrize(
    ("text", "finish", "reason"), [("...", "stop", "empty"), (generate_prose(9, 5), "length", "cut_off")]
)
def test_failing_response_is_rejected_after_max_attempts(project, text, finish, reason):
    async def respond_with_invalid_text(call):
        return make_completion(text, finish) if call.task == "generate" else None

    project.server.handler = respond_with_invalid_text
    project.build()
    assert project.server.list_tasks().count("generate") == 9
    assert project.read_reject_reasons() == {("generated", reason), ("humanized", "no_generated_text")}


@pytest.mark.parametrize(
    "text", ["...", generate_prose(1, 8).replace(". The", ", and then a")], ids=["empty", "one sentence"]
)
def test_successful_retry_becomes_row(project, text):
    async def fail_first_attempt(call):
        is_first = sum(other.prompt == call.prompt for other in project.server.calls) == 1
        return make_completion(text) if is_first and call.task == "paraphrase" else None

    project.server.handler = fail_first_attempt
    project.build()
    assert len(project.read_rows("paraphrased")) == 3 and project.server.list_tasks().count("paraphrase") == 6


def test_build_does_not_retry_rejected_round_trip(project, sequential_requests):
    async def fail_first_passage(call):
        return (
            make_completion("...")
            if call.task == "translate" and call.text.startswith(generate_prose(0, 1))
            else None
        )

    project.server.handler = fail_first_passage
    project.write_articles(1, sentence_count=100)
    project.settings |= {"languages": ["es"], "passage_tokens": 30, "gates": {"attempts": 2}}
    project.build()
    assert project.read_reject_reasons() == {("translated_es", "empty")}
    assert (
        project.server.list_tasks().count("translate") <= 3
    )  # two attempts, and one request before the rejection
    project.build()
    assert project.server.calls == []


def test_long_chains_are_sent_first(project, sequential_requests):
    project.write_articles(1)
    project.build()
    # The next request is sent while a response is in the gates, so its successor is one position later.
    assert project.server.list_tasks() == [
        "generate",
        "paraphrase",
        "humanize",
        *["translate", "translate", "translate_back", "translate_back"] * 2,
    ]


def test_rewrite_of_only_first_sentence_is_rejected_as_copy(project):
    async def replace_first_sentence(call):
        if call.task == "paraphrase":
            return make_completion(f"{generate_prose('new', 1)} {''.join(split_sentences(call.text)[1:])}")
        return None

    project.server.handler = replace_first_sentence
    project.build()
    assert project.read_reject_reasons() == {("paraphrased", "copy")}


def test_partial_paraphrase_changes_span_of_requested_extent(project):
    project.write_articles(2, sentence_count=11)
    project.settings |= {"extents": [0.2, 0.6, 1.0], "languages": []}
    project.build()
    partial_rows = [row for row in project.read_rows("paraphrased") if row["extent"] < 1]
    assert len(partial_rows) == 4
    for row in partial_rows:
        change_mask = "".join(
            "." if sentence.startswith("The ") else "x" for sentence in split_sentences(row["text"])
        )
        assert len(change_mask) == 10 and change_mask.strip(".") == "x" * round(10 * row["extent"])


def test_human_rows_are_unique_and_generator_covers_only_its_splits(project):
    project.settings["sources"][0]["splits"] = {"train": 2, "test": 1}
    unseen = {"name": "unseen", "splits": ["test"], "sampling": {"temperature": 0.3}}
    project.settings["generators"].append(project.generator | unseen)
    project.build()
    assert Counter((row["generator"], row["split"]) for row in project.read_rows()) == {
        (None, "train"): 2,
        (None, "test"): 1,
        ("fake", "train"): 14,
        ("fake", "test"): 7,
        ("unseen", "test"): 7,
    }


def test_skipped_record_is_human_reject_with_location(project, tmp_path):
    with (tmp_path / "articles.jsonl").open("a") as file:
        print(json.dumps({"id": "x", "title": "Nothing", "text": ""}), file=file)
    project.build()
    (reject,) = project.read_rejects()
    assert (reject["label"], reject["reason"]) == ("human", "empty") and "line 4" in reject["detail"]


def test_request_above_context_is_rejected_until_context_grows(project):
    project.write_articles(1, sentence_count=30)
    project.generator["context"] = 800
    project.settings["languages"] = []
    project.build()
    assert ("paraphrased", "too_long") in project.read_reject_reasons()
    assert all(len(call.prompt) // 4 + call.body["max_tokens"] <= 800 for call in project.server.calls)
    project.generator["context"] = 8000
    project.build()
    assert project.read_rejects() == []


def test_max_tokens_depends_on_target_language(project):
    project.write_articles(1)
    project.build()
    max_tokens_by_language = {
        call.prompt.split()[5]: call.body["max_tokens"] for call in project.server.calls
    }
    assert (
        max_tokens_by_language["Russian:"]
        > 1.4 * max_tokens_by_language["Spanish:"]
        > 1.4 * max_tokens_by_language["English:"]
    )


def test_cached_build_needs_no_server_and_is_identical(project):
    project.build()
    expected_metadata = project.corpus.metadata
    project.server.stop_serving()
    project.build()
    assert project.corpus.metadata == expected_metadata


def test_edited_prompt_invalidates_only_its_responses(project, tmp_path):
    project.build()
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "paraphrase.txt").write_text("Paraphrase this, please: {text}\n")
    project.settings["prompts"] = "prompts"
    project.build()
    assert project.server.list_tasks() == ["paraphrase"] * 3


def test_changed_gate_retries_only_new_failures(project):
    project.build()
    project.settings |= {"gates": {"min_fidelity": 0.1}, "match_lengths": False}
    project.build()
    assert project.server.calls == []
    project.settings["gates"] = {"min_fidelity": 1, "attempts": 2}
    project.build()
    assert "translate_back" in project.server.list_tasks() and "generate" not in project.server.list_tasks()


def test_truncated_response_is_requested_again_with_larger_budget(project):
    async def truncate_to_max_tokens(call):
        text = project.server.generate_text(call)
        is_truncated = call.task == "generate" and len(text) > call.body["max_tokens"] * 4
        return make_completion(text[: call.body["max_tokens"] * 4], "length") if is_truncated else None

    project.server.handler = truncate_to_max_tokens
    project.write_articles(1, sentence_count=40)
    project.settings |= {"window_tokens": 64, "languages": []}
    project.build()
    project.settings["window_tokens"] = None
    project.build()
    assert project.server.list_tasks().count("generate") == 1
    assert project.read_rows("generated")[0]["sentences_written"] == 40


@pytest.mark.parametrize(
    "change",
    [{"sampling": {"temperature": 0.1}}, {"revision": "v2"}, {"quantization": "fp8"}, {"model": "other:1"}],
)
def test_changed_model_or_sampling_uses_separate_cache(project, change):
    original = dict(project.generator)
    project.build()
    project.generator |= change
    project.build()
    assert len(project.server.list_tasks()) == 33
    project.settings["generators"] = [original]
    project.build()
    assert project.server.calls == []


def test_changed_source_requests_only_new_articles_and_removes_stale_shards(project):
    project.build()
    project.write_articles(4)
    project.build()
    assert len(project.server.list_tasks()) == 11
    project.write_articles(1)
    project.build()
    assert project.server.calls == []
    assert len(project.read_rows()) == 8 and len(list(project.out.glob("data/*/*"))) == 1


def test_moved_corpus_resumes_from_cache(project, tmp_path):
    project.build()
    project.out = shutil.move(project.out, tmp_path / "else [where]")
    project.build()
    assert project.server.calls == [] and len(project.read_rows()) == 24


def test_names_cannot_escape_output_directory(project, tmp_path):
    project.generator["model"] = "x:1/../../../.."
    project.build()
    assert {path.name for path in tmp_path.iterdir()} == {"articles.jsonl", "manifest.yaml", "out"}
    project.generator["name"] = "../escape"
    assert "a name starts with" in project.build(status=2).err


def test_plan_matches_build_and_counts_only_remaining_work(project):
    def run_plan():
        return json.loads(
            project.command("plan", project.write_manifest(), "--out", project.out, "--json").out
        )

    project.write_articles(4, sentence_count=30)
    estimate = run_plan()
    assert project.server.calls == [] and not project.out.exists()
    project.build()
    assert (estimate["articles"], estimate["requests"]) == (4, len(project.server.calls))
    usage = project.corpus.metadata["generators"]["fake"]
    assert estimate["input_tokens"] == pytest.approx(usage["input_tokens"], rel=0.1)
    assert run_plan()["requests"] == 0
    project.write_articles(5, sentence_count=30)
    assert (run_plan()["articles"], run_plan()["requests"]) == (1, estimate["requests"] / 4)


def test_build_runs_inside_running_event_loop(project):
    async def run_notebook_cell():
        return hero_data.build_corpus(project.write_manifest(), project.out)

    assert asyncio.run(run_notebook_cell()).corpus.rows().count_rows() == 24


def test_plan_counts_retries_after_partial_build(project):
    async def fail_generation(call):
        return make_completion("...") if call.task == "generate" else None

    project.server.handler = fail_generation
    project.write_articles(20)
    project.settings["classes"] = ["generated", "paraphrased"]
    project.build("--limit", 10)
    estimate = hero_data.plan_build(project.manifest, project.out)
    project.build()
    assert estimate.counts_retries and estimate.requests == len(project.server.list_tasks()) == 10 * (3 + 1)
    assert not hero_data.plan_build(project.manifest).counts_retries


def test_summary_separates_source_filtering_from_rejects(project, tmp_path):
    project.write_articles(4)
    with (tmp_path / "articles.jsonl").open("a") as file:
        file.write('{"id": "stub", "text": "Too short."}\n')
    project.settings["sources"][0]["splits"] = {"train": 1, "validation": 1, "test": 1}
    lines = project.build().out.splitlines()
    assert lines[:2] == [
        "Articles: 3 selected, of 4 usable.",
        "Source records filtered out: 1 (too_short 1).",
    ]
    assert ["human", "3", "0"] in [line.split() for line in lines]
    assert lines[-1] == f"Next: hero-data train {project.out} --out models/out"


def test_build_gates_each_response_once_and_equals_replay(project, monkeypatch):
    from hero_data.generation.chain import Chain

    find_failure, calls = Chain.find_failure, []
    monkeypatch.setattr(Chain, "find_failure", lambda *arguments: calls.append(1) or find_failure(*arguments))
    project.settings |= {"classes": ["humanized", "translated", "infilled"], "attacks": ["paraphrase"]}
    project.build()
    assert len(calls) == len(project.server.list_tasks())
    expected_metadata = project.corpus.metadata
    shutil.rmtree(project.out / ".checkpoints")
    project.build()
    assert project.corpus.metadata == expected_metadata
