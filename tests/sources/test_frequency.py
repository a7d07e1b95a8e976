from collections import Counter

import numpy as np
import pytest

from hero_data.sources import frequency


@pytest.mark.parametrize("seed", range(20))
def test_frequent_rows_equal_those_counted_in_memory(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(frequency, "CHUNK_ROW_COUNT", rng.choice([1, 10, 1000]))
    batches = [rng.integers(-40, 40, (rng.integers(20), 2)) for _ in range(rng.integers(12))]
    rows, min_count = [row for batch in batches for row in batch.tolist()], rng.choice([1, 2, 2.5])
    counts = Counter(key for key, _ in rows)
    actual = [row for array in frequency.iter_frequent_rows(batches, min_count) for row in array.tolist()]
    assert sorted(actual) == sorted(row for row in rows if counts[row[0]] >= min_count)
