"""Compare the throughput of `serve-detector` over HTTP with one `predict` call in Python.

    python -m benchmarks.service MODEL PATH

PATH has the texts, in any source format. The modes alternate in each round, and loading is not timed.
"""

import asyncio
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median

import aiohttp
import typer
from tabulate import tabulate

from hero_data import load_detector
from hero_data.sources.documents import Document, read_documents

BASELINE = "predict, all texts in one call"


@contextmanager
def start_service(model: str) -> Iterator[str]:
    """Yield the URL of a `serve-detector` process."""
    command = [str(Path(sys.executable).with_name("hero-data")), "serve-detector", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
        finally:
            process.terminate()


async def post_texts(url: str, texts: list[str], concurrency: int) -> None:
    connector = aiohttp.TCPConnector(limit=concurrency)
    async with aiohttp.ClientSession(url, connector=connector, raise_for_status=True) as session:

        async def post_text(text: str) -> None:
            async with session.post("/detect", json={"text": text}) as response:
                await response.json()

        await asyncio.gather(*map(post_text, texts))


def measure_seconds(function: Callable[[list[str]], object], texts: list[str]) -> float:
    start_time = time.perf_counter()
    function(texts)
    return time.perf_counter() - start_time


def main(model: str, path: str, text_count: int = 128, round_count: int = 3, concurrency: int = 32) -> None:
    documents = (record for record in read_documents(path) if isinstance(record, Document))
    texts, detector = [document.text for document in islice(documents, text_count)], load_detector(model)
    with start_service(model) as url:
        modes = {
            BASELINE: detector.predict,
            f"HTTP, {concurrency} clients": lambda batch: asyncio.run(post_texts(url, batch, concurrency)),
            "HTTP, 1 client": lambda batch: asyncio.run(post_texts(url, batch, 1)),
        }
        for function in modes.values():
            function(texts[:4])  # warm-up
        rounds = [{name: measure_seconds(modes[name], texts) for name in modes} for _ in range(round_count)]
    rows = []
    for name in modes:
        ratios = [seconds[BASELINE] / seconds[name] for seconds in rounds]
        rate = len(texts) / median(seconds[name] for seconds in rounds)
        rows.append((name, rate, median(ratios), min(ratios), max(ratios)))
    print(f"{len(texts):,} texts of {sum(map(len, texts)) / len(texts):,.0f} characters on average")
    print(tabulate(rows, ("mode", "texts/s", "median ratio", "min", "max"), floatfmt=".2f"))


if __name__ == "__main__":
    typer.run(main)
