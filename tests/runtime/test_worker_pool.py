import operator
import os

import pytest

from hero_data.errors import HeroError, InputError
from hero_data.runtime.workers import WorkerPool, choose_worker_count


@pytest.mark.parametrize("process_count", [0, 2])
def test_pool_returns_results_in_order_and_raises_errors(process_count):
    with WorkerPool(12, process_count) as pool:
        assert list(pool.map_items(operator.floordiv, range(1, 7))) == [12, 6, 4, 3, 2, 2]
        with pytest.raises(ZeroDivisionError):
            pool.submit_call(operator.floordiv, 0).result()


def test_pool_reports_exit_of_worker():
    with WorkerPool(9, 1) as pool, pytest.raises(HeroError, match="exited with status 9"):
        pool.submit_call(os._exit).result()


@pytest.mark.parametrize(
    ("core_count", "useful_count", "caller_count", "expected_count"),
    [(8, 1, 1, 0), (1, 9, 1, 0), (8, 3, 1, 3), (8, 99, 1, 8), (8, 99, 4, 2), (64, 99, 1, 16)],
)
def test_worker_count_follows_workload_and_cores(
    monkeypatch, core_count, useful_count, caller_count, expected_count
):
    monkeypatch.setattr("joblib.cpu_count", lambda: core_count)
    assert choose_worker_count(useful_count, caller_count) == expected_count


def test_invalid_worker_count_is_reported(monkeypatch):
    monkeypatch.setenv("HERO_WORKERS", "many")
    with pytest.raises(InputError, match="HERO_WORKERS=many"):
        choose_worker_count(1)
