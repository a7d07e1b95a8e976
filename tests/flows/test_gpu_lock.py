import tempfile
from contextlib import nullcontext

import pytest

from hero_data.flows.gpu_lock import lock_gpus


def refuse_to_wait():
    raise TimeoutError


@pytest.mark.parametrize(
    ("held_devices", "requested_devices", "must_wait"),
    [
        (None, None, True),
        (None, "1", True),
        ("1", None, True),
        ("0,1", "2, 1", True),
        ("0", "GPU-8932f937", True),
        ("0,1", "2,3", False),
    ],
)
def test_lock_gpus_waits_only_for_overlapping_devices(
    held_devices, requested_devices, must_wait, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def lock_devices(devices):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if devices:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
        return lock_gpus(refuse_to_wait)

    expectation = pytest.raises(TimeoutError) if must_wait else nullcontext()
    with lock_devices(held_devices), expectation, lock_devices(requested_devices):
        pass
    with lock_devices(None):  # Raises if an earlier lock was not released.
        pass
