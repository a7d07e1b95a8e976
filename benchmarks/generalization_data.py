"""The corpora and test texts of `benchmarks.generalization`."""

import gzip
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hero_data import import_corpus, open_corpus
from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.queries import IS_STANDARD_ROW
from hero_data.corpus.schema import Row, decode_spans
from hero_data.corpus.writer import publish_corpus
from hero_data.evaluation.span_metrics import Offsets
from hero_data.labels import HUMAN
from hero_data.runtime.storage import compute_digest
from hero_data.text.normalization import normalize_text
from hero_data.text.sentences import split_sentences, truncate_to_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response

# The domains and generators that are held out of each training file.
HOLD_OUT = {
    "biscope": ["abstracts", "gpt-4-turbo-preview"],
    "ghostbuster": ["reuter", "claude"],
    "rewrites": ["AcademicResearch", "LegalDocument", "NewsArticle", "ProductReview", "Religious", "gpt-4o"],
}
MIN_WORDS, INSERTION_WORDS, HOST_WORDS = 64, 100, (400, 1500)
# By training file, for a CPU. Validation has mostly human texts, since those determine the thresholds.
EXCERPT_ARTICLES = {"biscope": 80, "ghostbuster": 100, "rewrites": 80}
VALIDATION_ARTICLES, VALIDATION_PAIRS = 25, 4
EXCERPT_TOKENS, EXCERPT_SENTENCES, MIN_CHARACTERS = 135, 12, 450

type Record = dict[str, Any]


class MixedText(NamedTuple):
    article: str
    text: str
    offsets: Offsets


def read_records(data: Path, name: str) -> list[Record]:
    with gzip.open(data / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def import_corpora(data: Path, out: Path, hold_out: dict[str, Sequence[str]]) -> list[Path]:
    for name, names in hold_out.items():
        if not (out / name / "corpus.json").exists():
            import_corpus(data / f"{name}.jsonl.gz", out / name, hold_out=names)
    return [out / name for name in hold_out]


def import_excerpts(data: Path, out: Path) -> Path:
    """Import a short excerpt of the human text and of one machine version of a few articles."""
    if (out / "corpus" / "corpus.json").exists():
        return out / "corpus"
    rng, rows = random.Random(0), []
    for name, train_count in EXCERPT_ARTICLES.items():
        articles = defaultdict(list)
        for record in read_records(data, name):
            is_held_out = {record["source"], record.get("generator")} & {*HOLD_OUT[name]}
            if not is_held_out and len(record["text"]) > MIN_CHARACTERS:
                articles[record["source_id"]].append(record)
        candidates = [v for v in articles.values() if v[1:] and any(r["label"] == HUMAN for r in v)]
        for index, versions in enumerate(rng.sample(candidates, train_count + VALIDATION_ARTICLES)):
            records = [record for record in versions if record["label"] == HUMAN]
            if index < train_count + VALIDATION_PAIRS:
                records.append(rng.choice([record for record in versions if record["label"] != HUMAN]))
            split = "train" if index < train_count else "validation"
            for record in records:
                row = {key: record.get(key) for key in ("source_id", "source", "label", "generator")}
                rows.append(row | {"split": split, "text": sample_excerpt(record["text"], rng)})
    out.mkdir(parents=True, exist_ok=True)
    (out / "excerpts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    import_corpus(out / "excerpts.jsonl", out / "corpus")
    return out / "corpus"


def sample_excerpt(text: str, rng: random.Random) -> str:
    sentences = split_sentences(normalize_text(unwrap_response(text)))
    start = rng.randrange(max(1, len(sentences) - EXCERPT_SENTENCES))
    return truncate_to_tokens("".join(sentences[start:]), EXCERPT_TOKENS)


def sample_articles(records: list[Record], count: int | None) -> list[Record]:
    """Return the records of `count` random articles of each source, or all if `count` is None."""
    keys = [(record["source"], record.get("source_id") or record["id"]) for record in records]
    by_source = defaultdict(list)
    for key in sorted(set(keys), key=compute_digest):
        by_source[key[0]].append(key)
    selected_keys = {key for source_keys in by_source.values() for key in source_keys[:count]}
    return [record for record, key in zip(records, keys, strict=True) if key in selected_keys]


def read_unseen_records(
    data: Path, hold_out: dict[str, list[str]], article_count: int | None = None
) -> list[Record]:
    """Return the held-out domains' human texts, and the held-out generators' without their chat preambles."""
    records = [
        record | {"text": unwrap_response(record["text"])}
        for name, names in hold_out.items()
        for record in sample_articles(read_records(data, name), article_count)
        if record["source"] in names and (record["label"] == HUMAN or record["generator"] in names)
    ]
    return [record for record in records if len(record["text"].split()) >= MIN_WORDS]


def build_insertions(records: list[Record], min_words: int) -> Iterator[MixedText]:
    """Yield each human text with about `INSERTION_WORDS` of its generated version at a sentence boundary.

    The following texts of its domain extend it to `min_words`. Only domains of long texts are used.
    """
    rng, hosts = np.random.default_rng(0), defaultdict(list)
    donors = {record["source_id"]: record["text"] for record in records if record["label"] == "generated"}
    for record in records:
        if record["label"] == HUMAN and len(record["text"].split()) >= HOST_WORDS[0]:
            hosts[record["source"]].append((record["source_id"], normalize_text(record["text"])))
    for texts in hosts.values():
        for index, (article, host) in enumerate(texts):
            for _, text in [*texts[index + 1 :], *texts[:index]]:
                host += f" {text}" if len(host.split()) < min_words else ""
            sentences = split_sentences(normalize_text(donors.get(article, "")))[1:]
            word_counts = np.cumsum([len(sentence.split()) for sentence in sentences])
            if sentences and word_counts[-1] >= INSERTION_WORDS and len(host.split()) >= min_words:
                insertion = "".join(sentences[: np.abs(word_counts - INSERTION_WORDS).argmin() + 1]).strip()
                start = int(rng.choice(np.cumsum([len(s) for s in split_sentences(host)])[:-1]))
                yield MixedText(
                    article, f"{host[:start]}{insertion} {host[start:]}", [(start, start + len(insertion))]
                )


def read_corpus_rows(corpus: Path) -> list[Record]:
    return open_corpus(corpus).rows().to_table(filter=IS_STANDARD_ROW).to_pylist()


def write_training_fold(corpus: Path, out: Path, articles: list[str]) -> Path:
    """Copy the rows of `articles` to a corpus in `out`. Every eighth article is for validation."""
    splits = {article: "train" if index % 8 else "validation" for index, article in enumerate(articles)}
    rows = [
        Row(**row | {"split": splits[row["source_id"]], "spans": decode_spans(row["spans"]), "metadata": {}})
        for row in read_corpus_rows(corpus)
        if row["source_id"] in splits
    ]
    with lock_corpus_directory(out) as directory:
        publish_corpus(directory, rows, {"name": corpus.name, "labels": open_corpus(corpus).labels})
    return out
