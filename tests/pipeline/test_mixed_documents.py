import pytest

from hero_data.text.sentences import split_sentences
from tests.fake_server import generate_prose, make_completion

NEW_TEXT = "Nobody had expected so many visitors. The next day, several slept outside the new hotel."


def list_segments(row):
    return [(row["text"][span["start"] : span["end"]], span["label"]) for span in row["spans"]]


@pytest.mark.parametrize("window_tokens", [None, 80])
@pytest.mark.parametrize("match_lengths", [False, True])
def test_mixed_rows_have_source_text_around_response(project, window_tokens, match_lengths):
    project.write_articles(8, sentence_count=12)
    project.settings |= {"classes": ["polished", "continued", "infilled"], "match_lengths": match_lengths}
    project.settings["window_tokens"] = window_tokens
    project.build()
    assert len(project.read_rows("polished")) == 8
    assert {reason for _, reason in project.read_reject_reasons()} <= {"no_machine_span", "no_human_span"}
    for label in ("continued", "infilled"):
        assert len(project.read_rows(label)) >= (3 if window_tokens else 6)
        for row in project.read_rows(label):
            (before, _), (machine_text, machine_label), *after = list_segments(row)
            source = "".join(split_sentences(generate_prose(int(row["original_id"]), 12))[1:])
            assert source.startswith(before) or (label == "infilled" and f". {before}" in source)
            assert before.endswith(". ")
            assert machine_label == label and row["raw_text"].startswith(machine_text.strip())
            assert all(text in source and span_label == "human" for text, span_label in after)
            assert len(after) == (label == "infilled")


@pytest.mark.parametrize(
    "template",
    [
        "Here is the missing part:\n\n{new}",
        "{before} {new} {after}",
        "{last} [...] {new}",
        "...and so it went on. {new} Then the",
        '"{new}"',
        "[{new}]",
    ],
)
def test_seam_has_no_wrapper_repetition_or_fragment(project, template):
    async def respond_with_template(call):
        before, after = call.text.split("|")
        values = {"before": before, "after": after, "last": split_sentences(before)[-1], "new": NEW_TEXT}
        return make_completion(template.format(**values))

    project.server.handler = respond_with_template
    project.settings |= {
        "tasks": {"infilled": {"prompt": "Write the next part, the new one: {before}|{after}"}},
        "classes": ["infilled"],
    }
    project.settings["match_lengths"] = False
    project.build()
    assert [list_segments(row)[1][0] for row in project.read_rows("infilled")] == [f"{NEW_TEXT} "] * 3


@pytest.mark.parametrize(
    "template", ["{last}", "Nobody had expected it. {last} Several of them slept outside."]
)
def test_human_sentence_inside_machine_span_is_rejected(project, template):
    async def repeat_context(call):
        return make_completion(template.format(last=split_sentences(call.text)[-1]))

    project.server.handler = repeat_context
    project.settings |= {"tasks": {"continued": {"prompt": "Write: {text}"}}, "classes": ["continued"]}
    project.build()
    assert project.read_reject_reasons() == {("continued", "copy")} and not project.read_rows("continued")


def test_insertion_that_starts_in_mid_sentence_is_rejected(project):
    async def continue_sentence(call):
        return make_completion("while nobody had expected so many visitors to sleep outside on the grass.")

    project.server.handler = continue_sentence
    project.settings["classes"] = ["infilled"]
    project.build()
    assert project.read_reject_reasons() == {("infilled", "empty")} and not project.read_rows("infilled")


def test_article_without_inner_sentence_is_rejected_without_request(project):
    project.write_articles(1, sentence_count=3)
    project.settings["sources"][0]["min_words"] = 10
    project.settings["classes"] = ["infilled"]
    project.build()
    assert project.read_reject_reasons() == {("infilled", "too_few_sentences")} and not project.server.calls


def test_edited_span_replaces_only_its_text(project):
    task = {"kind": "edited", "scope": "span", "prompt": "Polish: {text}"}
    project.settings |= {"tasks": {"touched": task}, "classes": ["touched"], "match_lengths": False}
    project.build()
    assert len(project.read_rows("touched")) == 3
    for row in project.read_rows("touched"):
        assert [text.startswith("The ") for text, _ in list_segments(row)] == [True, False, True]
        assert len(split_sentences(row["text"])) == 7 and row["edit_ratio"] > 0


@pytest.mark.parametrize(
    "text", ["The draft has a gap in its account of the harbour.", "The article discusses a busy village."]
)
def test_task_commentary_is_rejected(project, text):
    async def comment_on_task(call):
        return make_completion(f"Nobody had expected so many visitors. {text} Several of them slept outside.")

    project.server.handler = comment_on_task
    project.settings |= {"tasks": {"infilled": {"prompt": "Fill a gap: {text}"}}, "classes": ["infilled"]}
    project.build()
    assert project.read_reject_reasons() == {("infilled", "commentary")}


def test_insertion_is_trimmed_to_length_of_gap(project):
    async def fill_window(call):
        return make_completion(generate_prose(call.prompt, 4))

    project.server.handler = fill_window
    project.write_articles(2, sentence_count=4)
    project.settings |= {"classes": ["infilled"], "window_tokens": 48, "match_lengths": False}
    project.build()
    assert [len(split_sentences(row["text"])) for row in project.read_rows("infilled")] == [3, 3]
