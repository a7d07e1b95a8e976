from dataclasses import replace
from itertools import accumulate

import pytest

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import reject_row
from hero_data.labels import LabelInfo
from hero_data.manifest.tasks import find_bundled_label
from hero_data.runtime.storage import compute_digest
from hero_data.text.spans import Span, build_spans
from tests.corpus.records import make_row

LABELS = {name: find_bundled_label(name) for name in ("human", "generated", "continued", "infilled")}
LABELS["extended"] = LabelInfo("generated", "generated", "suffix")


def make_text(word, start, end):
    """Return sentences of four tokens."""
    return "".join(f"{word} {index} ends. " for index in range(start, end))


def make_mixed_row(label, *segments):
    texts, labels = zip(*segments, strict=True)
    spans = build_spans(zip(accumulate(map(len, texts)), labels, strict=True))
    return make_row(label, source_id="article", label=label, text="".join(texts), spans=spans)


def make_continued_row(human_count, machine_count):
    segments = (
        (make_text("Human", 0, human_count), "human"),
        (make_text("Model", 0, machine_count), "continued"),
    )
    return make_mixed_row("continued", *segments)


def make_paraphrase(base, row):
    return replace(row, id=compute_digest(base.id, "paraphrase"), attack="paraphrase")


HUMAN_ROW = make_mixed_row("human", (make_text("Human", 0, 10), "human"))


def postprocess_rows(*rows, attacks=(), **options):
    postprocessor = Postprocessor(**{"seed": 0, "labels": LABELS, "match_lengths": True} | options)
    return list(postprocessor.apply_to_article(list(rows), HUMAN_ROW.text, attacks))


def test_mixed_row_has_the_common_length():
    human, continued = postprocess_rows(HUMAN_ROW, make_continued_row(3, 20))
    assert len(continued.text) == len(human.text) == 111
    assert continued.spans == (Span(0, 28, "human"), Span(28, 111, "continued"))


@pytest.mark.parametrize(
    ("row", "options", "reason"),
    [
        (make_continued_row(9, 20), {}, "no_machine_span"),
        (make_continued_row(5, 5), {"window_tokens": 16}, "no_machine_span"),
        (make_continued_row(1, 9), {}, "no_human_span"),
        (make_mixed_row("continued", (make_text("Model", 0, 10), "continued")), {}, "no_human_span"),
    ],
)
def test_mixed_row_is_rejected_without_both_kinds_of_span(row, options, reason):
    records = postprocess_rows(HUMAN_ROW, row, attacks=["number"], **options)
    assert [record.reason for record in records[2:]] == [reason, "nothing_to_attack"]


@pytest.mark.parametrize(("window_tokens", "first_index"), [(24, 3), (20, 4), (12, None)])
def test_window_inside_infilled_span_removes_first_sentences(window_tokens, first_index):
    before, inserted, after = make_text("Human", 0, 5), make_text("Model", 0, 3), make_text("Human", 5, 9)
    row = make_mixed_row("infilled", (before, "human"), (inserted, "infilled"), (after, "human"))
    (record,) = postprocess_rows(row, window_tokens=window_tokens)
    if first_index:
        assert record.text == f"{make_text('Human', first_index, 5)}{inserted}Human 5 ends."
        assert record.text[record.spans[1].start : record.spans[1].end] == inserted
    else:
        assert record.reason == "no_machine_span"


def test_infilled_span_longer_than_window_is_rejected():
    segments = zip(("Human", "Model", "Human"), ("human", "infilled", "human"), strict=True)
    row = make_mixed_row("infilled", *((make_text(word, 0, 3), label) for word, label in segments))
    assert postprocess_rows(row, window_tokens=16)[0].reason == "no_human_span"


def test_attack_that_deletes_the_machine_span_is_rejected():
    row = make_mixed_row("infilled", ("One. Two of ", "human"), ("a ", "infilled"), ("kind.", "human"))
    base, attacked = postprocess_rows(row, attacks=["article_deletion"], reject_copies=False)
    assert len(base.spans) == 3 and attacked.reason == "no_machine_span"


@pytest.mark.parametrize(
    ("parent", "label", "word"), [("human", "continued", "Human"), ("generated", "extended", "Model")]
)
def test_machine_span_that_repeats_its_parent_is_a_copy(parent, label, word):
    generated = make_mixed_row("generated", (make_text("Model", 0, 10), "generated"))
    prefix = make_text(word, 0, 6), parent
    rows = [make_mixed_row(label, prefix, (make_text(name, 2, 6), label)) for name in (word, "Other")]
    copy, original = (postprocess_rows(generated, row)[1] for row in rows)
    assert copy.reason == "copy" and [span.label for span in original.spans] == [parent, label]


def test_paragraph_break_can_fall_on_the_seam():
    row = make_continued_row(3, 3)
    rows = [postprocess_rows(row, attacks=["insert_paragraphs"], seed=seed)[1] for seed in range(10)]
    assert {row.text[: row.spans[0].end].rpartition(".")[2] for row in rows} == {" ", "\n\n"}


@pytest.mark.parametrize(("machine_count", "expected_length"), [(30, 111), (2, 55)])
def test_model_attack_follows_its_base_and_does_not_set_the_common_length(machine_count, expected_length):
    base = make_continued_row(3, 20)
    attacked = make_paraphrase(base, make_continued_row(3, machine_count))
    *records, paraphrase = postprocess_rows(HUMAN_ROW, base, attacked, attacks=["number"])
    assert records == postprocess_rows(HUMAN_ROW, base, attacks=["number"])
    assert (paraphrase.id, paraphrase.attack) == (attacked.id, "paraphrase")
    assert paraphrase.spans == (Span(0, 28, "human"), Span(28, expected_length, "continued"))


def test_model_attack_on_rejected_base_is_nothing_to_attack():
    base = make_continued_row(9, 20)
    attacked = make_paraphrase(base, make_continued_row(3, 20))
    record = postprocess_rows(HUMAN_ROW, base, attacked)[2]
    assert (record.id, record.attack, record.reason) == (attacked.id, "paraphrase", "nothing_to_attack")


def test_rejected_model_attack_retains_its_reason():
    reject = reject_row(make_paraphrase(HUMAN_ROW, HUMAN_ROW), "refusal", "it declined")
    assert postprocess_rows(HUMAN_ROW, reject, attacks=["number"])[2:] == [reject]
