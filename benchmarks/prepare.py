"""Time and peak memory of `prepare_articles` on synthetic articles of 600 words, and of adding 1%.

python benchmarks/prepare.py [ARTICLE_COUNT ...]
"""

import json
import os
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

WORDS = (
    "the the the the of of and and to to in in that with for was said after before while their would council "
    "harbour teacher village market winter report police company workers country morning government people "
    "school water railway building children hospital minister evening weather opened closed walked thought "
    "wanted brought watched changed early small young public national several another through without"
).split()


def write_articles(path: Path, article_count: int) -> None:
    """One article in 50 is a near duplicate of the previous one, and one in 10 is HTML with boilerplate."""
    rng = random.Random(0)
    phrases = [" ".join(words) for words in product(WORDS, repeat=3)]
    paragraphs: list[str] = []
    with path.open("w") as file:
        for index in range(article_count):
            sampled = rng.choices(phrases, k=200)
            sentences = [" ".join(sampled[i : i + 5]).capitalize() + "." for i in range(0, 200, 5)]
            new_paragraphs = [" ".join(sentences[i : i + 4]) for i in range(0, 40, 4)]
            paragraphs = paragraphs[:9] + new_paragraphs[9:] if index % 50 == 49 else new_paragraphs
            text = "\n\n".join(paragraphs)
            if index % 10 == 0:
                text = "".join(f"<p>{line}</p>" for line in [*paragraphs, "Advertisement"])
            print(json.dumps({"id": index, "title": f"Report {index}", "text": text}), file=file)


def measure_preparation(directory: Path) -> dict[str, float]:
    from upath import UPath

    from hero_data.manifest.schema import Manifest
    from hero_data.sources.prepare import prepare_articles

    source = {"name": "news", "path": str(directory / "news.jsonl")}
    manifest = Manifest(name="benchmark", sources=[source], generators=[{"name": "none", "model": "none"}])
    start_time, cpu_time = time.perf_counter(), sum(os.times()[:4])  # including the workers
    store = prepare_articles(manifest, UPath(directory))
    seconds, cpu_time = time.perf_counter() - start_time, sum(os.times()[:4]) - cpu_time
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "records": store.record_count,
        "articles": store.count_articles(),
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu_time, 1),
        "main_peak_mb": round(peak),
    }


if __name__ == "__main__":
    for article_count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as directory:
            for name, count in {"first": article_count, "1% more": article_count * 101 // 100}.items():
                write_articles(Path(directory, "news.jsonl"), count)
                # ru_maxrss never decreases, so each measurement runs in a new process.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    print(name, pool.submit(measure_preparation, Path(directory)).result(), flush=True)
