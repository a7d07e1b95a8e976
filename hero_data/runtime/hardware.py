"""Detection of CPU features and GPUs."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path


@cache
def has_native_cpu_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, at about a quarter of float32's speed."""
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpuinfo.read_text().split())


def get_gpu_memory_sizes() -> list[int]:
    """Return the memory in bytes of each NVIDIA GPU that is visible to this process."""
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        return []
    # A GPU that has unified memory reports "[N/A]".
    sizes = [int(line) * 2**20 if line.isdigit() else 0 for line in result.stdout.splitlines()]
    if visible_devices is None:
        return sizes
    indices = [int(device) if device.isdigit() else len(sizes) for device in visible_devices.split(",")]
    return [sizes[index] if index < len(sizes) else min(sizes, default=0) for index in indices]
