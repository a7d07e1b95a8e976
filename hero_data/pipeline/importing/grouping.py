"""The relations between labelled records: their articles, their splits and their conflicting labels.

An article's records share a `source_id` and a length. A story is a set of articles that must share a split.
Only hashes are held in memory, in arrays with one element per record, where 0 means no value.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, starmap

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hero_data.errors import InputError
from hero_data.labels import HUMAN, SPLITS
from hero_data.pipeline.importing.classes import normalize_identifier
from hero_data.pipeline.importing.records import LabelledRecord
from hero_data.runtime.storage import compute_integer_digest
from hero_data.sources.minhash import compute_signatures, open_minhash_index
from hero_data.sources.spool import Spool
from hero_data.text.cleaning import clean_text
from hero_data.text.tokens import count_tokens

# Length matching would truncate all of an article's texts to the length of one very short text.
MIN_TOKENS = 20


@dataclass(frozen=True)
class ArticleGroup:
    indices: list[int]  # of its records, with the original first
    first_index: int  # of the record whose text gives the `source_id`
    story_index: int  # of the record whose `source_id` determines the split
    explicit_split: str | None


class RecordGrouper:
    def __init__(self, records: Spool[LabelledRecord], is_verbatim: bool) -> None:
        self._records, self._is_verbatim = records, is_verbatim
        self._article_hashes = array("Q")
        self._hashes: dict[str, array] = defaultdict(partial(array, "q"))
        self._codes: dict[str, array] = defaultdict(partial(array, "h"))
        self._label_codes: dict[str, int] = {}

    def add_record(self, record: LabelledRecord) -> None:
        self._records.append(record)
        # Deterministic, unlike `hash`, because it orders the articles.
        self._article_hashes.append(compute_integer_digest(record.article_key))
        # A corpus row is related only to the rows with its `source_id`.
        text = "" if record.row else " ".join(record.text.split())
        cleaned_text = "" if self._is_verbatim else clean_text(record.text, record.title or "")
        source = normalize_identifier(record.source)
        hashed_values = {
            # Unlike `article_key`, this is equal for the sources `News` and `news`.
            "article": (source, record.source_id) if record.source_id else record.article_key,
            "source": source,
            "source_id": record.source_id,
            "related_id": normalize_identifier(record.related_id),
            "text": text,
            "cleaned_text": cleaned_text if count_tokens(cleaned_text) >= MIN_TOKENS else "",
        }
        for name, value in hashed_values.items():
            self._hashes[name].append(0 if value == "" else hash((value,)))
        self._codes["label"].append(self._label_codes.setdefault(record.label, len(self._label_codes)))
        self._codes["is_attacked"].append(record.attack is not None)
        self._codes["split"].append((None, *SPLITS).index(record.split))

    def find_label_conflicts(self) -> dict[int, int]:
        """Map the index of each record whose text also has another label to a record with that label."""
        labels = np.asarray(self._codes["label"])
        texts = _merge_groups(np.arange(len(labels)), *map(self._get_hashes, ("text", "cleaned_text")))
        first_indices = _find_first_indices(texts)
        other_indices = np.flatnonzero(labels != labels[first_indices])
        conflicts = {int(index): int(first_indices[index]) for index in other_indices}
        other_by_first = {first: other for other, first in conflicts.items()}
        indices = np.flatnonzero(np.isin(first_indices, list(other_by_first)))
        return {int(index): other_by_first[first_indices[index]] for index in indices} | conflicts

    def group_articles(self, label_order: list[str]) -> Iterator[ArticleGroup]:
        """Raise `InputError` at once if related records have different explicit splits.

        An article's records are sorted by `label_order`, which starts with `human`.
        """
        labels, is_attacked, splits = (
            np.asarray(self._codes[key]) for key in ("label", "is_attacked", "split")
        )
        labels = np.array(list(map(label_order.index, self._label_codes)), np.int16)[labels]
        is_human, texts = labels == label_order.index(HUMAN), self._get_hashes("text")
        articles = np.unique(self._attach_machine_sources(is_human), return_inverse=True)[1]
        priorities = is_attacked, labels, texts == 0
        first_indices = _find_first_indices(articles, *priorities)
        stories = _merge_groups(articles, texts * is_human, self._get_hashes("cleaned_text") * is_human)
        splits = self._propagate_splits(stories, splits, is_checked=splits > 0)
        # These matches may be coincidences, so explicit splits override them.
        is_first = first_indices == np.arange(len(articles))
        stories = _merge_groups(stories, self._get_hashes("related_id"), texts * is_first)
        stories = _connect_groups(stories, *self._find_near_duplicates(is_first))
        splits = self._propagate_splits(stories, splits, is_checked=splits == 0)
        story_indices = _find_first_indices(stories, *priorities)
        # Deduplication retains the first of two equal texts, so the original must sort first.
        order = np.lexsort((is_attacked, labels, articles))
        offsets = np.r_[0, np.cumsum(np.bincount(articles))]

        def create_group(start: int, end: int) -> ArticleGroup:
            index = order[start]
            split = (None, *SPLITS)[splits[index]]
            return ArticleGroup(order[start:end].tolist(), first_indices[index], story_indices[index], split)

        return starmap(create_group, pairwise(offsets))

    def _get_hashes(self, name: str) -> np.ndarray:
        return np.asarray(self._hashes[name])

    def _attach_machine_sources(self, is_human: np.ndarray) -> np.ndarray:
        """Return each record's article hash.

        A source without any human text names a generator. Its records join the human article that has
        their `source_id`, unless there are several.
        """
        articles = np.asarray(self._article_hashes)[_find_first_indices(self._get_hashes("article"))]
        source_ids = self._get_hashes("source_id")
        sources = self._get_hashes("source")
        machine_indices = np.flatnonzero(~np.isin(sources, sources[is_human]) & (source_ids != 0))
        human_indices = np.flatnonzero(is_human & np.isin(source_ids, source_ids[machine_indices]))
        candidates: dict[int, set[int]] = defaultdict(set)
        for index in human_indices:
            candidates[source_ids[index]].add(articles[index])
        for index in machine_indices:
            if len(human_articles := candidates.get(source_ids[index], set())) == 1:
                (articles[index],) = human_articles
        return articles

    def _find_near_duplicates(self, is_first: np.ndarray) -> tuple[list[int], list[int]]:
        """Return the pairs of similar records among `is_first`, as two lists of indices."""
        indices: list[int] = np.flatnonzero(is_first * self._get_hashes("cleaned_text")).tolist()
        signatures, pairs = ((i, compute_signatures([self._records[i].text])) for i in indices), []
        with open_minhash_index(signatures) as minhash_index:
            for index in indices:
                pairs += [(index, other) for other in minhash_index.find_neighbors(index)]
                minhash_index.insert_article(index)
        return [index for index, _ in pairs], [other for _, other in pairs]

    def _propagate_splits(
        self, stories: np.ndarray, splits: np.ndarray, is_checked: np.ndarray
    ) -> np.ndarray:
        """Give each record without a split that of its story, which must be unique if `is_checked`."""
        first_indices = _find_first_indices(stories, splits == 0)
        other_indices = np.flatnonzero((splits > 0) & (splits != splits[first_indices]))
        for index in other_indices[np.isin(stories[other_indices], stories[is_checked])][:1]:
            record, first_index = self._records[index], first_indices[index]
            raise InputError(
                f"{record.location}: article `{record.original_id}` has conflicting splits "
                f"`{SPLITS[splits[index] - 1]}` and `{SPLITS[splits[first_index] - 1]}` "
                f"({self._records[first_index].location}), by its id or its text. "
                "Use one split, or remove the `split` column."
            )
        return np.where(splits > 0, splits, splits[first_indices])


def _find_first_indices(groups: np.ndarray, *priorities: np.ndarray) -> np.ndarray:
    """Return, for each record, the first one of its group when sorted by `priorities`, the last foremost."""
    order = np.lexsort((*priorities, groups))
    sorted_groups = groups[order]
    return order[np.searchsorted(sorted_groups, groups)]


def _merge_groups(groups: np.ndarray, *key_arrays: np.ndarray) -> np.ndarray:
    """Merge the groups of any two records that have an equal nonzero value in one of `key_arrays`."""
    for keys in key_arrays:
        indices = np.flatnonzero(keys)
        groups = _connect_groups(groups, indices, indices[_find_first_indices(keys[indices])])
    return groups


def _connect_groups(
    groups: np.ndarray, left: np.ndarray | list[int], right: np.ndarray | list[int]
) -> np.ndarray:
    """Merge the groups of the records `left[i]` and `right[i]`."""
    left, right, size = groups[left], groups[right], groups.max() + 1
    is_edge = left != right
    graph = coo_array((is_edge[is_edge], (left[is_edge], right[is_edge])), shape=(size, size))
    return connected_components(graph, directed=False)[1][groups]
