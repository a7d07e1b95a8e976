"""Measure the cleaning and the gates on real texts, and on faulty responses that are made from them.

    python -m benchmarks.cleaning FILE... [--half tuning|held-out] [--articles N] [--show] [--probes]

Each FILE is gzipped JSON Lines with source_id, source, label, generator, text and, optionally, title.
A `paraphrased` text rewrites the `human` text, and a `humanized` one its generator's `generated` text.
The checks of wrappers, lost sentences, length and typography share no code with the cleaner.
"""

import argparse
import gzip
import hashlib
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.faulty_responses import create_faults
from hero_data.engine.embeddings import embed_sentences
from hero_data.generation.gates import Candidate, GateFailure, align_candidate, find_first_failure
from hero_data.manifest.gates import Gates
from hero_data.text.cleaning import clean_unwrapped_text
from hero_data.text.normalization import normalize_text
from hero_data.text.unwrapping.unwrap import unwrap_response

Row = dict[str, Any]
GATES = Gates()
MODES = {"generated": "generate", "humanized": "edit", "paraphrased": "edit"}

# Keywords independent of the cleaner's grammars, tuned for recall over precision.
PREAMBLE = re.compile(
    r"^\W*(here('s| is| are)\b|sure[,!]|certainly[,!]|below is|title\W*:|abstract\W*(:|$)|prompt\W*:)"
    r"|\b(story|version|prompt|sentence|abstract|text)\b.*:$|word choices|\d+.word |(the|this) revis",
    re.IGNORECASE,
)
POSTAMBLE = re.compile(
    r"let me know|hope (this|you enjoy)|word count|\d+ words\W*$|word choices|^\W*note\b|^\W*the end\W*$"
    r"|would you like me|(the|this) (revis|enhanced|rewrit)|\bi('ve)? (aimed|enhanced|revised)",
    re.IGNORECASE,
)
MARKUP = re.compile(r"\*\*|^#+ |```|^[-*_]{3,}$|^[-*] |\*\w[^*\n]*\*|<\|", re.MULTILINE)


def find_wrapper(text: str) -> str | None:
    first_line, last_line = text.strip().partition("\n")[0].strip(), text.strip().rpartition("\n")[2]
    words = [word for word in first_line.split() if len(word) > 3]
    is_title = "\n" in text and words and first_line[-1].isalnum() and all(w[0].isupper() for w in words)
    if is_title or PREAMBLE.search(first_line[:400]):
        return first_line
    if POSTAMBLE.search(last_line[-400:]):
        return last_line[-400:]
    return markup[0] if (markup := MARKUP.search(text)) else None


def extract_letters(text: str) -> str:
    return "".join(re.findall("[a-z]+", re.sub(r"\] ?\([^()]*\)|&\w+;|[™…]", "", text.lower())))


def find_lost_sentence(raw_text: str, text: str) -> str | None:
    """Return a sentence of `raw_text` after the first, of 3 or more words, that `text` lacks."""
    letters, raw_text = extract_letters(text), re.sub(r"<br ?/?>", "\n", raw_text).strip()
    segments = re.split(r'(?<=[.!?])["”]?\s+|\n', re.sub(r"\] ?\([^()]*\)", "]", raw_text))
    sentences = [s for s in segments[1:] if len(s.split()) > 2 and re.search(r"[.!?]\W*$", s)]
    return next((sentence for sentence in sentences if extract_letters(sentence) not in letters), None)


def count_typography(text: str) -> dict[str, int]:
    counts = Counter(char for char in text if not char.isalnum() and char not in " .,;:?!'\"()-%$&/")
    return {**counts, "extra spaces": len(re.findall("(?<= ) ", text))}


def compute_auroc(rows: list[Row], column: str, extract_features: Callable[[str], dict[str, int]]) -> float:
    matrix = DictVectorizer(sparse=False).fit_transform([extract_features(row[column]) for row in rows])
    targets, groups = [row["label"] != "human" for row in rows], [row["source_id"] for row in rows]
    model = HistGradientBoostingClassifier(max_iter=50, early_stopping=False)
    scores = cross_val_predict(model, matrix, targets, groups=groups, cv=GroupKFold(), method="predict_proba")
    return roc_auc_score(targets, scores[:, 1])


def apply_gates(candidate: Candidate) -> tuple[str, GateFailure | None]:
    """Unwrap, trim and gate `candidate` as a build does, but without its prompt."""
    title = candidate.input_text if candidate.mode == "generate" else ""
    text = unwrap_response(candidate.text, input_text=candidate.input_text, title=title)
    candidate = align_candidate(
        replace(candidate, text=text), partial(embed_sentences, GATES.embedding_model)
    )
    return candidate.text, find_first_failure(candidate, GATES)


def clean_article(rows: list[Row]) -> None:
    human = next(row for row in rows if row["label"] == "human")
    human |= {"unwrapped": unwrap_response(human["raw_text"], title=human["title"]), "failure": None}
    generated_texts: dict[str, str] = {}
    for row in sorted((row for row in rows if row["label"] in MODES), key=lambda row: row["label"]):
        original = generated_texts[row["generator"]] if row["label"] == "humanized" else human["raw_text"]
        input_text = (row["title"] or "title") if row["label"] == "generated" else original
        row["candidate"] = Candidate(MODES[row["label"]], row["raw_text"], "stop", "en", input_text, original)
        row["unwrapped"], row["failure"] = apply_gates(row["candidate"])
        if row["label"] == "generated":
            generated_texts[row["generator"]] = row["unwrapped"]


def read_articles(path: str, half: str | None, count: int | None) -> list[list[Row]]:
    """Return the rows of the first `count` articles of `half`, in the order of the hash of `source_id`."""
    rows_by_hash = defaultdict(list)
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            digest = hashlib.sha256(row["source_id"].encode()).digest()
            if half in (None, ("tuning", "held-out")[digest[0] % 2]):
                rows_by_hash[digest].append(row | {"raw_text": row["text"], "title": row.get("title") or ""})
    return [rows_by_hash[digest] for digest in sorted(rows_by_hash)[:count]]


def print_findings(title: str, results: list[Any], show: bool = False) -> None:
    findings = [result for result in results if result]
    print(f"{title}: {len(findings)} of {len(results)} ({len(findings) / max(1, len(results)):.2%})")
    for finding in findings if show else ():
        print(f"    {json.dumps(finding, ensure_ascii=False)}")


def measure_rewrites(rewrites: list[Row], show: bool) -> None:
    rejects = [
        row["failure"]
        and [row["failure"].reason, row["failure"].detail, row["candidate"].original, row["unwrapped"]]
        for row in rewrites
    ]
    print_findings("real rewrites rejected", rejects, show)
    print("   ", dict(Counter(reject[0] for reject in rejects if reject).most_common()))


def measure_faults(rewrites: list[Row], show: bool) -> None:
    """Make faults from one accepted rewrite of each article, with unrelated text from the same source."""
    rng, rows_by_source, misses = Random(0), defaultdict(dict), defaultdict(list)
    for row in rng.sample(rewrites, len(rewrites)):
        if not row["failure"]:
            rows_by_source[row["source"]].setdefault(row["source_id"], row)
    for rows in (list(rows.values()) for rows in rows_by_source.values() if len(rows) > 1):
        for row, other_row in zip(rows, rows[1:] + rows[:1], strict=True):
            candidate, text = row["candidate"], row["unwrapped"]
            for kind, response in create_faults(
                text, candidate.original, other_row["unwrapped"], rng
            ).items():
                trimmed, failure = apply_gates(replace(candidate, text=response))
                is_removed = extract_letters(trimmed) == extract_letters(text)
                misses[kind].append(None if failure or is_removed else [candidate.original, trimmed])
    for kind, results in sorted(misses.items()):
        print_findings(f"{kind}: neither rejected nor removed", results, show)


def measure_probes(rows: list[Row]) -> None:
    retained = [row | {"text": clean_unwrapped_text(row["unwrapped"])} for row in rows if not row["failure"]]
    before = compute_auroc(rows, "raw_text", count_typography)
    after = compute_auroc(retained, "text", count_typography)
    print(f"human against machine AUROC, typography alone: raw_text {before:.3f}, text {after:.3f}")


def measure_file(path: str, options: argparse.Namespace) -> None:
    articles = read_articles(path, options.half, options.articles)
    rows = [row for article in articles for row in article]
    start = time.process_time()
    for article in articles:
        clean_article(article)
    milliseconds = (time.process_time() - start) / sum(len(row["raw_text"].split()) for row in rows) * 1e6
    print(f"{path}: {len(articles)} articles, {milliseconds:.1f} ms of CPU time per 1,000 words")

    human = [row for row in rows if row["label"] == "human"]
    losses = [find_lost_sentence(row["raw_text"], normalize_text(row["unwrapped"])) for row in human]
    print_findings("human texts that lose a sentence", losses, options.show)
    machine = [row for row in rows if row["label"] != "human" and not row["failure"]]
    print_findings("machine rows wrapped before", [find_wrapper(row["raw_text"]) for row in machine])
    print_findings(
        "machine rows wrapped after", [find_wrapper(row["unwrapped"]) for row in machine], options.show
    )
    rewrites = [row for row in rows if row["label"] in ("humanized", "paraphrased")]
    measure_rewrites(rewrites, options.show)
    measure_faults(rewrites, options.show)
    if options.probes:
        measure_probes(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", metavar="FILE")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="default: both halves")
    parser.add_argument("--articles", type=int, help="the maximum number of articles from each file")
    parser.add_argument("--show", action="store_true", help="print the findings of each check")
    parser.add_argument("--probes", action="store_true", help="also fit a classifier on typography")
    options = parser.parse_args()
    embed_sentences(GATES.embedding_model, ["Load the model before the timing."])
    for path in options.paths:
        measure_file(path, options)


if __name__ == "__main__":
    main()
