import json
from dataclasses import asdict
from random import Random

import pytest

from hero_data import report_corpus
from hero_data.report.seams import run_seam_probe
from hero_data.text.spans import Span
from tests.corpus.records import make_row, write_corpus


def make_sentence(rng):
    words = ["".join(rng.choices("aeioubdklmrt", k=5)) for _ in range(rng.randint(6, 14))]
    return f"{' '.join(words).capitalize()}{rng.choice('....?!')} "


def leave_seam(before, after):
    return before, after


def move_seam(before, after, index):
    return (before + after)[:index], (before + after)[index:]


LEAKS = {
    "whitespace '\\n'": lambda before, after: ([*before[:-1], before[-1].rstrip() + "\n"], after),
    "no whitespace": lambda before, after: ([*before[:-1], before[-1].rstrip()], after),
    "follows no punctuation": lambda before, after: ([*before[:-1], before[-1][:-2] + " "], after),
    "precedes '-'": lambda before, after: (before, ["- " + after[0], *after[1:]]),
    "precedes a lowercase letter": lambda before, after: (before, [after[0].lower(), *after[1:]]),
    "the next sentence repeats": lambda before, after: (before, [before[0], *after]),
    "the previous sentence recurs": lambda before, after: (before, [*after, before[-1]]),
    "the words before it recur": lambda before, after: (
        before,
        [" ".join(before[-1][:-2].split()[-2:]).capitalize() + " " + after[0], *after[1:]],
    ),
    "boundary 2 from the start": lambda before, after: move_seam(before, after, 2),
    "boundary 1 from the end": lambda before, after: move_seam(before, after, -1),
    "at 40-60%": lambda before, after: move_seam(before, after, len(before + after) // 2),
}


def make_continued_rows(article_count, plant_leak=leave_seam, leak_fraction=1.0, seed=0):
    rng = Random(seed)
    for index in range(article_count):
        sentences = [make_sentence(rng) for _ in range(rng.randint(4, 24))]
        cut = rng.randint(1, len(sentences) - 1)
        change_seam = plant_leak if index < leak_fraction * article_count else leave_seam
        human, machine = map("".join, change_seam(sentences[:cut], sentences[cut:]))
        text = (human + machine).rstrip()
        spans = Span(0, len(human), "human"), Span(len(human), len(text), "continued")
        yield make_row(index, label="continued", text=text, spans=spans)


def probe_rows(rows):
    return run_seam_probe("continued", list(map(asdict, rows)))


@pytest.mark.parametrize("feature", LEAKS)
def test_seam_probe_detects_planted_leak(feature):
    finding = probe_rows(make_continued_rows(40, LEAKS[feature]))
    assert finding.high and finding.auroc > 0.8
    assert finding.features[0].startswith(feature)


def test_seam_probe_detects_leak_in_a_fifth_of_the_rows():
    assert probe_rows(make_continued_rows(40, LEAKS["no whitespace"], leak_fraction=0.2)).high


@pytest.mark.parametrize("seed", range(5))
def test_seam_probe_accepts_random_seams(seed):
    finding = probe_rows(make_continued_rows(40, seed=seed))
    assert not finding.high and (finding.articles, finding.seams) == (40, 40)


def test_seam_probe_is_at_chance_although_row_lengths_vary():
    assert probe_rows(make_continued_rows(400)).auroc == pytest.approx(0.5, abs=0.05)


def test_seam_probe_skips_small_class():
    finding = probe_rows(make_continued_rows(9))
    assert finding.auroc is None and not finding.high and "Too few articles" in finding.skipped


@pytest.mark.parametrize("article_count", [3, 20])
def test_report_publishes_seam_finding(tmp_path, article_count):
    write_corpus(tmp_path, make_continued_rows(article_count, LEAKS["no whitespace"]))
    report_corpus(tmp_path)
    summary = json.loads((tmp_path / "audit.json").read_text())
    assert [(seam["label"], seam["articles"]) for seam in summary["seams"]] == [("continued", article_count)]
    assert len(summary["warnings"]) == (article_count == 20)
    assert 'id="seams"' in (tmp_path / "report.html").read_text()


def test_report_highlights_and_escapes_machine_span(tmp_path):
    human, machine = "Filler. " * 200 + "A <b>hu", "man</b> <script>"
    spans = Span(0, len(human), "human"), Span(len(human), len(human + machine), "continued")
    write_corpus(tmp_path, [make_row(1, label="continued", text=human + machine, spans=spans)])
    report_corpus(tmp_path)
    assert "A &lt;b&gt;hu<mark>man&lt;/b&gt; &lt;script&gt;</mark>" in (tmp_path / "report.html").read_text()
