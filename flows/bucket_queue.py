"""Hands out buckets to the tasks of a Ray cluster, each when a task is ready for it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


class BucketQueue:
    """It remembers each task's claims, so that the retry of a lost task gets the same buckets first."""

    def __init__(self, buckets: list[str]) -> None:
        self._unclaimed = deque(buckets)
        self._claims: dict[int, list[str]] = defaultdict(list)

    def claim_bucket(self, task_index: int, claim_index: int) -> str | None:
        claims = self._claims[task_index]
        if claim_index == len(claims) and self._unclaimed:
            claims.append(self._unclaimed.popleft())
        return claims[claim_index] if claim_index < len(claims) else None

    def count_unclaimed(self) -> int:
        return len(self._unclaimed)


def start_bucket_queue(buckets: list[str]) -> Any:
    """Return the handle of a `BucketQueue` actor. It runs on the driver's node, to survive any other."""
    strategy = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return ray.remote(BucketQueue).options(num_cpus=0, scheduling_strategy=strategy).remote(buckets)


@dataclass(frozen=True)
class ClaimedBuckets:
    queue: Any
    task_index: int

    def __iter__(self) -> Iterator[str]:
        for claim_index in count():
            if (bucket := ray.get(self.queue.claim_bucket.remote(self.task_index, claim_index))) is None:
                return
            yield bucket
