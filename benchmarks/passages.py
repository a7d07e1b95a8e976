"""The effect of `passage_tokens` and `window_tokens` on the data.

python -m benchmarks.passages shortcuts
python -m benchmarks.passages fidelity BASE_URL MODEL [ARTICLES]
python -m benchmarks.passages edits CORPUS [DETECTOR]
python -m benchmarks.passages margin biscope.jsonl.gz MODEL
"""

import gzip
import json
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.corpus import PERMISSIVE_GATES
from hero_data import Manifest, build_corpus, load_detector, read_articles
from hero_data.corpus.queries import IS_UNATTACKED
from hero_data.corpus.reader import open_corpus
from hero_data.engine.tokenizer import get_tokenizer
from hero_data.generation.request import Request
from hero_data.generation.token_budget import TokenBudget
from hero_data.report.audit import run_audit
from hero_data.sources.article import Article
from hero_data.text.sentences import drop_first_sentence
from hero_data.text.tokens import count_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response
from tests.fake_server import MODEL, FakeChatServer, make_completion


def read_news():
    return [article for article in read_articles("demo://news") if isinstance(article, Article)]


def build_from_articles(directory, articles, generator, **settings):
    path = directory / "articles.jsonl"
    path.write_text(
        "".join(json.dumps({"title": article.title, "text": article.text}) + "\n" for article in articles)
    )
    sources = [{"name": "news", "path": str(path)}]
    manifest = Manifest(
        name="passages", sources=sources, generators=[{"name": "one", **generator}], **settings
    )
    return build_corpus(manifest, directory / "corpus").corpus


def measure_shortcuts(directory):
    """Every response is the article's text, so any difference between classes comes from the pipeline."""
    by_title = {article.title: article for article in read_news() if count_tokens(article.text) > 600}
    articles = list(by_title.values())[:100]

    async def respond_with_article(call):
        text = by_title[call.text].text if call.task == "generate" else call.text
        truncated = text[: call.body["max_tokens"] * 4]
        return make_completion(truncated, "stop" if truncated == text else "length")

    server = FakeChatServer(record_calls=False)
    server.handler = respond_with_article
    gates = PERMISSIVE_GATES | {"disabled": ["copy"]}
    for settings in ({}, {"window_tokens": 512}, {"window_tokens": 512, "match_lengths": False}):
        corpus = build_from_articles(
            directory, articles, {"model": MODEL, "base_url": server.url}, gates=gates, **settings
        )
        audit = json.loads((corpus.directory / "audit.json").read_text())
        max_aurocs = {
            finding["probe"]: max(finding["auroc"].values())
            for finding in audit["findings"]
            if finding["column"] == "text"
        }
        rows = corpus.rows().to_table().to_pylist()
        human = {row["source_id"]: row["text"] for row in rows if row["label"] == "human"}
        print(
            settings,
            "different from the human row:",
            Counter(r["label"] for r in rows if r["text"] != human[r["source_id"]]),
        )
        print(f"{audit['articles']} articles, {audit['rows']} rows:", max_aurocs, audit["warnings"])


def measure_round_trips(directory, articles, generator, size):
    (directory / str(size)).mkdir()
    classes = ["translated_es", "translated_fr"]
    corpus = build_from_articles(
        directory / str(size), articles, generator, passage_tokens=size, classes=classes
    )
    rows = [row for row in corpus.rows().to_table().to_pylist() if row["pivot_text"]]
    means = {key: round(statistics.mean(row[key] for row in rows), 2) for key in ("fidelity", "bleu") if rows}
    tokens = corpus.metadata["generators"]["one"]["output_tokens"]
    print(
        f"passage_tokens {size}: {len(rows)}/{2 * len(articles)} accepted, {means}, {tokens:,} output tokens"
    )
    print(corpus.metadata["counts"]["rejects"], flush=True)


def measure_fidelity(directory, base_url, model, article_count=8):
    """Spanish and French, which a small model can translate, with the default gates and attempts."""
    candidates = [article for article in read_news() if 420 < count_tokens(article.text) < 560]
    articles = candidates[: int(article_count)]
    generator = {"model": model, "base_url": base_url, "sampling": {"temperature": 0.5}, "timeout": 3600}
    sizes = (100, 200, None)
    # The concurrent builds saturate the engine.
    with ProcessPoolExecutor(len(sizes)) as pool:
        list(pool.map(partial(measure_round_trips, directory, articles, generator), sizes))


def measure_edits(_, corpus_directory, detector_directory=None):
    """Compare each class with its variant `<class>_passages`, on the articles that have a row of both."""
    corpus = open_corpus(corpus_directory)
    detector = detector_directory and load_detector(detector_directory)
    rows = corpus.rows().to_table(filter=IS_UNATTACKED).to_pylist()
    for variant in (label for label in corpus.labels if label.endswith("_passages")):
        labels = variant.removesuffix("_passages"), variant
        groups = [{row["source_id"]: row for row in rows if row["label"] == label} for label in labels]
        source_ids = sorted(groups[0].keys() & groups[1].keys())
        pairs = [[group[source_id] for source_id in source_ids] for group in groups]
        for label, group, paired_rows in zip(labels, groups, pairs, strict=True):
            values = {"edit_ratio": [row["edit_ratio"] for row in paired_rows]}
            if detector:
                predictions = detector.predict([row["text"] for row in paired_rows], cleaned=True)
                values["machine_score"] = [prediction.machine_score for prediction in predictions]
            means = {key: round(statistics.mean(items), 3) for key, items in values.items() if items}
            print(f"{label}: {len(group)} rows, {len(paired_rows)} paired, {means}")
        audit = run_audit([*pairs[0], *pairs[1]])
        findings = [finding for finding in audit.findings if finding.column == "text"]
        print(audit.skipped or {finding.probe: finding.auroc[variant] for finding in findings})


def measure_margin(_, biscope, model):
    """Count the long texts of real generators that are too short after truncation with each margin."""
    with gzip.open(biscope) as lines:
        records = [record for record in map(json.loads, lines) if record["label"] != "human"]
    texts = [record["text"] for record in records if count_tokens(record["text"]) > 700]
    sources, generators = [{"name": "none", "path": "none"}], [{"name": "one", "model": model}]
    manifest = Manifest(name="margin", sources=sources, generators=generators, window_tokens=512)
    (generator,) = manifest.generators
    token_budget, tokenizer = (
        TokenBudget(manifest, manifest.create_task_graph(), generator),
        get_tokenizer(generator),
    )
    encoded = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
    for size in (0, 16, 32, 48, 80):
        with patch("hero_data.generation.token_budget.WINDOW_MARGIN", size):
            budget = token_budget.compute_max_tokens(
                Request("generated", "generate", "", "", "", texts[0], window_tokens=512)
            )
        truncated_texts = [unwrap_response(tokenizer.decode(ids[:budget])) for ids in encoded]
        retried_count = sum(count_tokens(text) < 512 for text in truncated_texts)
        short_count = sum(count_tokens(drop_first_sentence(text)) < 512 for text in truncated_texts)
        print(
            f"margin {size}, budget {budget}: of {len(texts)}, {retried_count} retried, {short_count} short"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        measurements = {
            "shortcuts": measure_shortcuts,
            "fidelity": measure_fidelity,
            "edits": measure_edits,
            "margin": measure_margin,
        }
        measurements[sys.argv[1]](Path(directory), *sys.argv[2:])
