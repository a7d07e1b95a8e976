from dataclasses import asdict, replace
from random import Random

import pytest

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import Reject, Row
from hero_data.manifest.tasks import get_paper_labels
from hero_data.report.audit import run_audit
from hero_data.text.tokens import count_tokens
from tests.corpus.records import make_row
from tests.text.synthetic_text import make_text

LABELS = list(get_paper_labels())


def make_article(sentence_counts, labels=LABELS, source_id="article"):
    return [
        make_row(
            f"{source_id}-{index}",
            source_id=source_id,
            label=label,
            generator=None if label == "human" else f"model{labels[:index].count(label)}",
            text=f"{make_text(count - 1, 10)} So it ends.",
        )
        for index, (label, count) in enumerate(zip(labels, sentence_counts, strict=True))
    ]


def postprocess_article(rows, seed=0, reject_copies=False):
    postprocessor = Postprocessor(
        seed=seed, labels=get_paper_labels(), match_lengths=True, reject_copies=reject_copies
    )
    return list(postprocessor.apply_to_article(rows, "", ()))


def test_postprocessor_rejects_a_short_outlier_and_retains_the_other_lengths():
    rows = make_article([40, 10, 10, 40, 40, 40, 40, 41])
    records = postprocess_article(rows)
    assert [record.id for record in records] == [row.id for row in rows]
    rejects = [(record.label, record.reason) for record in records if isinstance(record, Reject)]
    assert rejects == [("generated", "length_outlier"), ("humanized", "length_outlier")]
    assert records[1].detail == "84 tokens, under 30% of the article's typical length of 384"
    assert [count_tokens(record.text) for record in records if isinstance(record, Row)] == [380] * 6


def test_postprocessor_depends_on_the_seed_but_not_on_the_row_order():
    rows = make_article([40, 20, 30, 40], ["human", "generated", "generated", "generated"])
    assert postprocess_article(rows) == postprocess_article(rows[::-1])[::-1]
    lengths = {count_tokens(postprocess_article(rows, seed=seed)[0].text) for seed in range(20)}
    assert lengths == {180, 280, 384}


@pytest.mark.parametrize("short_label", ["human", "generated"])
def test_postprocessor_leaves_no_shortcut_when_a_class_is_systematically_shorter(short_label):
    rng, labels = Random(0), ["human", "generated", "generated", "paraphrased", "paraphrased"]
    rows = []
    for index in range(60):
        counts = [rng.randint(10, 13) if label == short_label else rng.randint(16, 20) for label in labels]
        rows += postprocess_article(make_article(counts, labels, str(index)))
    audit = run_audit([asdict(row) for row in rows])
    assert audit.warnings == []
    assert not any(row.text.endswith("ends.") for row in rows)


def test_postprocessor_rejects_a_copy_whose_input_row_is_shorter_after_matching():
    rows = make_article([40, 30, 40, 30, 20], ["human", "generated", "generated", "humanized", "humanized"])
    rows[4] = replace(rows[4], text=make_text(20, 11))
    records = postprocess_article(rows, reject_copies=True)
    assert count_tokens(records[1].text) < 280
    assert records[3].reason == "copy"
