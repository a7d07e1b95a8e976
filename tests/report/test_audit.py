import random

import pytest

from hero_data.report.audit import run_audit

WORDS = "wall tide boat storm quay rope gull salt dock wave crew mast sand pier buoy fog".split()


def make_rows(add_shortcut, column="text", article_count=30):
    rng = random.Random(0)
    rows = []
    for index in range(article_count):
        word_count = rng.randint(40, 80)
        for label in ("human", "generated", "paraphrased"):
            text = " ".join(rng.choices(WORDS, k=word_count + rng.randint(0, 5))) + "."
            row = {"source_id": str(index), "label": label, "text": text, "raw_text": text}
            rows.append(row | {column: add_shortcut(text)} if label == "paraphrased" else row)
    return rows


@pytest.mark.parametrize(
    ("probe", "add_shortcut", "expected_feature"),
    [
        ("length", lambda text: f"{text[:-1]} {text}", "median"),
        ("typography", lambda text: text[:60] + "’" + text[60:], "’ U+2019 in 100%"),
        ("first words", lambda text: f"Sure, {text}", 'starts "Sure," in 100%'),
        ("last words", lambda text: f"{text} Enjoy!", 'ends "Enjoy!" in 100%'),
    ],
)
def test_audit_detects_injected_shortcut(probe, add_shortcut, expected_feature):
    (warning,) = run_audit(make_rows(add_shortcut)).warnings
    assert f"the {probe} probe predicts paraphrased" in warning
    assert expected_feature in warning


def test_audit_does_not_warn_on_raw_text_shortcut():
    audit = run_audit(make_rows(lambda text: text.replace(" ", "\n", 9), column="raw_text"))
    assert [(finding.probe, finding.column) for finding in audit.findings if finding.high] == [
        ("typography", "raw_text")
    ]
    assert audit.warnings == []


def test_audit_detects_preamble_on_20_percent_of_class():
    rows = make_rows(lambda text: text if len(text) % 5 else f"Sure, {text}", article_count=80)
    (warning,) = run_audit(rows).warnings
    assert 'starts "Sure,"' in warning


def test_audit_ignores_insignificant_prefix_in_small_class():
    rows = make_rows(str, article_count=60)
    rows += [row | {"label": "translated_ru"} for row in rows[:30:3]]
    for row in rows[-2:]:
        row["text"] = f"It {row['text']}"
    assert run_audit(rows).warnings == []


def test_audit_skips_small_sample():
    audit = run_audit(make_rows(str.upper, article_count=9))
    assert "too few articles" in audit.skipped
    assert audit.findings == audit.warnings == []
