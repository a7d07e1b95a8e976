"""Preprocessing that runs ahead of a GPU. One core cleans several times fewer texts than a GPU scores."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

from hero_data.runtime.workers import MAX_WORKER_COUNT, WorkerPool, choose_worker_count

MIN_POOL_CHUNKS = 16  # fewer take less time than the start of a process


def count_workers(device_type: str) -> int:
    """On a CPU, preprocessing takes about 1% of the time, and the encoder needs every core."""
    return 0 if device_type == "cpu" else choose_worker_count(MAX_WORKER_COUNT)


def map_chunks[Chunk, Result](
    function: Callable[[Chunk], Result], chunks: Iterable[Chunk], worker_count: int
) -> Iterator[Result]:
    """Yield `function(chunk)` in order: from processes for many `chunks`, and from a thread for few."""
    chunks = iter(chunks)
    first_chunks = list(islice(chunks, MIN_POOL_CHUNKS if worker_count else 0))
    if len(first_chunks) <= 1:
        yield from map(function, chain(first_chunks, chunks))
    elif len(first_chunks) < MIN_POOL_CHUNKS:
        with ThreadPoolExecutor(1) as executor:
            yield from executor.map(function, first_chunks, buffersize=1)
    else:
        with WorkerPool(function, worker_count) as pool:
            yield from pool.map_items(operator.call, chain(first_chunks, chunks))
