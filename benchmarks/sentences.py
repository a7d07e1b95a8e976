"""Compare the sentence splitter with sentencex, which must be installed separately.

    python benchmarks/sentences.py [TEXTS.jsonl.gz] [--show]

Scores both on the hard cases of the tests. With a file of objects that have `label` and `text`, also counts
the boundaries of its human texts that only one splitter finds.
"""

import argparse
import gzip
import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random

import sentencex  # type: ignore[import-not-found,import-untyped,unused-ignore]
import yaml

from hero_data.text.normalization import normalize_text
from hero_data.text.sentences import split_sentences

CASES_PATH = Path(__file__).parents[1] / "tests/text/sentence_cases.yaml"
SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "default": split_sentences,
    "refined": partial(split_sentences, refined=True),
    "sentencex": partial(sentencex.segment, "en"),
}
SAMPLE_SIZE = 20


def find_boundaries(sentences: Iterable[str]) -> set[int]:
    """Offsets exclude whitespace, which the splitters assign to different sentences."""
    return set(accumulate(len("".join(sentence.split())) for sentence in sentences)) - {0}


def score_cases(show: bool) -> None:
    cases = [case for group in yaml.safe_load(CASES_PATH.read_text("utf-8")).values() for case in group]
    for name, split in SPLITTERS.items():
        failures = [
            case
            for case in cases
            if find_boundaries(split(case.replace("|", ""))) != find_boundaries(case.split("|"))
        ]
        print(f"{name}: {len(cases) - len(failures)} of {len(cases)} hard cases")
        for case in failures if show else ():
            print(f"    {case!r}")


def compare_boundaries(texts: list[str], show: bool) -> None:
    boundaries = {}
    for name in ("refined", "sentencex"):
        start = time.process_time()
        documents = [SPLITTERS[name](text) for text in texts]
        milliseconds = (time.process_time() - start) / sum(len(text.split()) for text in texts) * 1e6
        boundaries[name] = {(i, end) for i, text in enumerate(documents) for end in find_boundaries(text)}
        print(f"{name}: {len(boundaries[name])} sentences, {milliseconds:.2f} ms for 1,000 words")
    for name, other in (("refined", "sentencex"), ("sentencex", "refined")):
        differences = sorted(boundaries[name] - boundaries[other])
        print(f"only {name}: {len(differences)} boundaries")
        for index, end in Random(0).sample(differences, min(SAMPLE_SIZE, len(differences))) if show else ():
            text = texts[index]
            offset = [offset for offset, character in enumerate(text) if character != " "][end - 1] + 1
            print(f"    {text[max(0, offset - 40) : offset]}|{text[offset : offset + 30]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", nargs="?")
    parser.add_argument("--show", action="store_true", help="print failures and a sample of the differences")
    options = parser.parse_args()
    score_cases(options.show)
    if options.path:
        with gzip.open(options.path, "rt", encoding="utf-8") as file:
            texts = [normalize_text(row["text"]) for row in map(json.loads, file) if row["label"] == "human"]
        compare_boundaries(texts, options.show)


if __name__ == "__main__":
    main()
