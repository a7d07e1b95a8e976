"""Mixed examples, spliced at sentence boundaries from rows of one class each.

Whether the donor is human is drawn independently of the host. So a seam joins two human or two machine texts
as often as it joins one of each, and a break in topic does not reveal a change of label.
"""

import numpy as np

from hero_data.training.span_dataset import SpanDataset

SAME_ARTICLE_PROBABILITY = 0.5
INSERTION_PROBABILITY = 0.5  # otherwise the donor continues to the end of the example
INSERTION_TOKENS = (16, 192)

type Splice = list[tuple[int, int]]  # ranges of `SpanDataset.tokens`: the host, the donor, the host again


def sample_splices(
    dataset: SpanDataset, host_weights: np.ndarray, count: int, width: int, rng: np.random.Generator
) -> np.ndarray:
    """Return up to `count` splices of at most `width` tokens, by splice, segment, and start or end."""
    pairs = sample_pairs(dataset, host_weights, count, rng)
    find_bounds = dataset.find_sentence_bounds
    splices = (_splice_rows(find_bounds(host), find_bounds(donor), width, rng) for host, donor in pairs)
    return np.fromiter(splices, (np.int64, (3, 2)), len(pairs))


def sample_pairs(
    dataset: SpanDataset, host_weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a host row and a donor row per pair: another version of its article, or a row of its source."""
    rows, is_eligible = dataset.rows, ~dataset.is_mixed & (np.diff(dataset.bounds) > 0)
    if not (weights := host_weights * is_eligible).any():
        return np.empty((0, 2), int)
    hosts, is_machine_donor = (
        rng.choice(len(dataset), count, p=weights / weights.sum()),
        rng.random(count) < 0.5,
    )

    def draw_donors(groups: np.ndarray) -> np.ndarray:
        """Return -1 where the host's group has no other row of the requested class."""
        keys = np.where(is_eligible, 2 * groups + (rows.targets > 0), -1)
        order, requested_keys = np.argsort(keys, kind="stable"), 2 * groups[hosts] + is_machine_donor
        low, high = (np.searchsorted(keys[order], key) for key in (requested_keys, requested_keys + 1))
        donors = order.take(low + (rng.random(count) * (high - low)).astype(int), mode="clip")
        return np.where((low < high) & (donors != hosts), donors, -1)

    versions, neighbors = draw_donors(rows.articles), draw_donors(rows.sources)
    donors = np.where((rng.random(count) < SAME_ARTICLE_PROBABILITY) & (versions >= 0), versions, neighbors)
    return np.column_stack([hosts, donors])[donors >= 0]


def _splice_rows(host: np.ndarray, donor: np.ndarray, width: int, rng: np.random.Generator) -> Splice:
    """`host` and `donor` are sentence bounds. Equal relative positions keep a rewrite from repeating text."""
    scale = (donor[-1] - donor[0]) / (host[-1] - host[0])
    host_end = host[rng.integers(1, max(2, len(host) - 1))]
    donor_start = _find_nearest(donor[:-1], donor[0] + scale * (host_end - host[0]))
    donor_end, host_restart = donor[-1], host[-1]
    if rng.random() < INSERTION_PROBABILITY:
        donor_end = _find_nearest(donor[donor > donor_start], donor_start + rng.integers(*INSERTION_TOKENS))
        host_restart = _find_nearest(host[host >= host_end], host[0] + (donor_end - donor[0]) / scale)
    host_start = max(host[0], host_end - rng.integers(1, width))
    donor_end = min(donor_end, donor_start + width - (host_end - host_start))
    remaining_count = width - (host_end - host_start) - (donor_end - donor_start)
    return [
        (host_start, host_end),
        (donor_start, donor_end),
        (host_restart, min(host[-1], host_restart + remaining_count)),
    ]


def _find_nearest(bounds: np.ndarray, index: float | np.integer) -> int:
    return bounds[np.abs(bounds - index).argmin()]
