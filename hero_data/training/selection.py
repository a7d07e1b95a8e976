"""The rows of one split in several corpora."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.dataset as ds

from hero_data.corpus import queries
from hero_data.corpus.reader import Corpus
from hero_data.labels import SPLITS, Split

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SplitSelection:
    split: str
    parts: list[tuple[Corpus, ds.Expression]]

    def narrow_rows(self, where: ds.Expression, limit: int | None = None) -> SplitSelection:
        """Return the rows in `where`, and of each corpus only the complete articles that reach `limit`."""
        parts = [(c, queries.limit_filter(c, self.split, rows & where, limit)) for c, rows in self.parts]
        return SplitSelection(self.split, parts)

    def iter_batches(self, columns: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
        for corpus, where in self.parts:
            yield from queries.iter_batches(corpus, self.split, columns, where)

    def count_values(self, column: str) -> Counter[Any]:
        return Counter(value for batch in self.iter_batches([column]) for value in batch[column])


def select_split(corpora: Sequence[Corpus], split: Split) -> SplitSelection:
    """Return the rows of `split`, except the articles that another corpus has in a later one of `SPLITS`."""
    parts, later_splits = [], SPLITS[SPLITS.index(split) + 1 :]
    for corpus in corpora:
        if split not in corpus.splits:
            continue
        held_out_ids = {
            source_id
            for other in corpora
            for other_split in later_splits
            if other is not corpus and other_split in other.splits
            for source_id in queries.count_values(other, other_split, "source_id")
        }
        is_held_out = queries.build_membership_filter("source_id", list(held_out_ids))
        if held_out_ids and (ids := queries.count_values(corpus, split, "source_id", is_held_out)):
            log.info(f"{corpus.directory}: omitting {len(ids):,} {split} articles, held out elsewhere")
        parts.append((corpus, ~is_held_out))
    return SplitSelection(split, parts)
