"""The device and dtype that a network runs with."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from hero_data.errors import InputError
from hero_data.runtime.hardware import has_native_cpu_bfloat16

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class DeviceConfig:
    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else self.device.type
        return f"{name} in {str(self.dtype).removeprefix('torch.')}"

    def enable_autocast(self) -> torch.autocast:
        device_type = "cuda" if self.device.type == "cuda" else "cpu"
        return torch.autocast(device_type, self.dtype, enabled=self.dtype != torch.float32)


def select_device(name: str | None = None, mixed_precision: bool = True) -> DeviceConfig:
    """Return the device `name`, or the first available of CUDA, MPS and the CPU."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available_names = ["cuda"] * bool(gpus) + gpus + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name and name not in available_names:
        raise InputError(f"Device `{name}` is not available. Use {' or '.join(available_names)}.")
    device = torch.device(name or available_names[0])
    if mixed_precision and device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return DeviceConfig(device, torch.bfloat16 if has_bfloat16 else torch.float16)
    has_bfloat16 = mixed_precision and device.type == "cpu" and has_native_cpu_bfloat16()
    return DeviceConfig(device, torch.bfloat16 if has_bfloat16 else torch.float32)


def select_int8_device(name: str | None) -> DeviceConfig:
    """Return the CPU, with float32 for the layers that are not quantized."""
    if name not in (None, "cpu") or platform.machine() != "x86_64":
        raise InputError(f"--int8 requires an x86-64 CPU, not `{name or platform.machine()}`. Omit it.")
    return select_device("cpu", mixed_precision=False)


def disable_malloc_trimming() -> None:
    """glibc unmaps each large freed tensor, and the resulting page faults cost a quarter of a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
