"""Measure the tokens that length matching retains, and the audit's length probe on the result.

    python benchmarks/length_matching.py biscope.jsonl.gz [--half tuning|held-out] [--by-generator]

Each line is a JSON object with source_id, label, generator, text and optionally title. Texts are cleaned as
in an import, without the gates. The tokens of rejected outliers count as lost.
"""

import argparse
import gzip
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import CorpusRecord, Row
from hero_data.manifest.tasks import get_paper_labels
from hero_data.pipeline.importing.importer import MIN_TOKENS
from hero_data.report.audit import _run_probe
from hero_data.text.tokens import count_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response

HALVES = ("tuning", "held-out")


def read_articles(path: str, half: str | None) -> list[list[Row]]:
    articles = defaultdict(list)
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for index, values in enumerate(map(json.loads, file)):
            source_id, title = values["source_id"], values.get("title") or ""
            if half in (None, HALVES[hashlib.sha256(source_id.encode()).digest()[0] % 2]):
                row = Row(
                    id=str(index),
                    source_id=source_id,
                    original_id=source_id,
                    source="benchmark",
                    split="train",
                    title=title,
                    label=values["label"],
                    generator=values["generator"],
                    text=unwrap_response(values["text"], title=title),
                    raw_text="",
                )
                articles[source_id].append(row)
    return list(articles.values())


def postprocess_articles(articles: Iterable[list[Row]], match_lengths: bool) -> list[CorpusRecord]:
    postprocessor = Postprocessor(
        seed=0,
        labels=get_paper_labels(),
        match_lengths=match_lengths,
        reject_copies=False,
        min_tokens=MIN_TOKENS,
    )
    return [record for rows in articles for record in postprocessor.apply_to_article([*rows], "", ())]


def print_measurements(name: str, articles: list[list[Row]]) -> None:
    token_counts = []
    for match_lengths in (False, True):
        records = postprocess_articles(articles, match_lengths)
        rows = [record for record in records if isinstance(record, Row)]
        token_counts.append(sum(count_tokens(row.text) for row in rows))
        values = [{"source_id": row.source_id, "label": row.label, "text": row.text} for row in rows]
        reasons = Counter(record.reason for record in records if not isinstance(record, Row))
        print(
            f"{name}, match_lengths={match_lengths}: {len(articles)} articles, {len(rows)} rows, "
            f"{token_counts[-1] / token_counts[0]:.1%} of tokens, "
            f"length probe {_run_probe('length', 'text', values).auroc}, rejects {dict(reasons)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("--half", choices=HALVES, help="default: both halves")
    parser.add_argument("--by-generator", action="store_true", help="also measure each generator alone")
    options = parser.parse_args()
    articles = read_articles(options.path, options.half)
    print_measurements("all generators", articles)
    generators = {row.generator for rows in articles for row in rows if row.generator}
    for generator in sorted(generators) if options.by_generator else ():
        subsets = [[row for row in rows if row.generator in (None, generator)] for rows in articles]
        print_measurements(generator, subsets)


if __name__ == "__main__":
    main()
