"""Sampling of a fixed number of rows per generator, stratified by source."""

from array import array
from collections import defaultdict

import numpy as np


class StratifiedSampler:
    def __init__(self, size: int) -> None:
        self.size, self._ranks = size, array("Q")
        self._rows: dict[str | None, dict[str, array]] = defaultdict(lambda: defaultdict(lambda: array("Q")))

    def add_row(self, generator: str | None, source: str, rank: int) -> None:
        self._rows[generator][source].append(len(self._ranks))
        self._ranks.append(rank)

    def has_eligible_generator(self) -> bool:
        return any(name and sum(map(len, rows.values())) >= self.size for name, rows in self._rows.items())

    def compute_mask(self) -> np.ndarray:
        """Select the rows of lowest rank. A generator below `size` is excluded, but human rows never are."""
        ranks, mask = np.asarray(self._ranks), np.zeros(len(self._ranks), bool)
        for generator, sources in self._rows.items():
            if generator is not None and sum(map(len, sources.values())) < self.size:
                continue
            # The smallest source is first, so that larger ones compensate for its shortfall.
            remaining_count, names = self.size, sorted(sources, key=lambda name: (len(sources[name]), name))
            for index, name in enumerate(names):
                rows = np.asarray(sources[name])
                row_count = min(len(rows), remaining_count // (len(names) - index))
                mask[rows[np.argsort(ranks[rows], kind="stable")[:row_count]]] = True
                remaining_count -= row_count
        return mask
