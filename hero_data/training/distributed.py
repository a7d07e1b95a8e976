"""Data-parallel training in child processes. The parent only supervises, so one failure stops them all."""

import logging
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import torch
import torch.distributed as dist

from hero_data.errors import HeroError, InputError
from hero_data.runtime.process import ManagedProcess

log = logging.getLogger(__name__)
POLL_INTERVAL_SECONDS = 0.1
COLLECTIVE_TIMEOUT = timedelta(days=1)  # the other ranks wait while rank 0 validates
_is_child = False  # a process group that the caller has initialized is not for this training


def get_rank() -> int:
    return dist.get_rank() if _is_child else 0


def get_process_count() -> int:
    return dist.get_world_size() if _is_child else 1


def average_tensor(tensor: torch.Tensor) -> torch.Tensor:
    if _is_child:
        dist.all_reduce(tensor)
    return tensor / get_process_count()


def broadcast_value[Value](value: Value) -> Value:
    """Return the `value` of rank 0."""
    values = [value]
    if _is_child:
        dist.broadcast_object_list(values)
    return values[0]


def validate_process_count(process_count: int, device: torch.device) -> None:
    if process_count == 1 or device.type == "cpu":
        return
    if device != torch.device("cuda"):
        raise InputError(
            f"processes={process_count} requires the device `cuda` or `cpu`, not `{device}`. "
            "Select GPUs with CUDA_VISIBLE_DEVICES."
        )
    if process_count > (gpu_count := torch.cuda.device_count()):
        raise InputError(f"processes={process_count} exceeds the number of visible GPUs, {gpu_count}.")


def run_processes(
    function: Callable[[], object], process_count: int, device: torch.device, parent_directory: Path
) -> None:
    """Call `function` in each of `process_count` ranks, and forward the log of rank 0."""
    loopback_name = socket.if_indextoname(1)
    environment = {
        "OMP_NUM_THREADS": str(max(1, joblib.cpu_count(only_physical_cores=True) // process_count)),
        "GLOO_SOCKET_IFNAME": loopback_name,
        "NCCL_SOCKET_IFNAME": loopback_name,
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory(dir=parent_directory))).absolute()
        joblib.dump((function, process_count, device), directory / "job")
        (directory / "messages").touch()
        messages = stack.enter_context((directory / "messages").open())
        processes = {}
        for rank in range(process_count):
            code = f"import sys, {__name__} as module; module.run_rank(int(sys.argv[1]), sys.argv[2])"
            command = [sys.executable, "-P", "-c", code, str(rank), str(directory)]
            processes[rank] = ManagedProcess(command, environment, directory / f"{rank}.log")
            stack.callback(processes[rank].stop)
        while processes:
            time.sleep(POLL_INTERVAL_SECONDS)
            exited_processes = {r: processes.pop(r) for r in list(processes) if not processes[r].is_running}
            for message in messages.read().splitlines():
                log.info(message)
            for rank, process in exited_processes.items():
                if not (directory / f"{rank}.done").exists():
                    raise _read_error(directory, rank, process)


def _read_error(directory: Path, rank: int, process: ManagedProcess) -> HeroError:
    """Prefer a reported error: the other ranks then fail too, with a connection error."""
    if error_paths := sorted(directory.glob("*.error")):
        return joblib.load(error_paths[0])
    return HeroError(
        f"Training process {rank} exited. Run the same command again to resume.\n{process.read_log_errors()}"
    )


def run_rank(rank: int, directory_name: str) -> None:
    """The entry point of a child process."""
    global _is_child
    _is_child, directory = True, Path(directory_name)
    function, process_count, device = joblib.load(directory / "job", mmap_mode="r")
    if rank == 0:
        logging.getLogger("hero_data").addHandler(logging.FileHandler(directory / "messages"))
        logging.getLogger("hero_data").setLevel(logging.INFO)
    if device.type == "cuda":
        torch.cuda.set_device(rank)
    dist.init_process_group(
        "nccl" if device.type == "cuda" else "gloo",
        store=dist.FileStore(str(directory / "store"), process_count),
        rank=rank,
        world_size=process_count,
        timeout=COLLECTIVE_TIMEOUT,
    )
    try:
        function()
    except HeroError as error:
        joblib.dump(error, directory / f"{rank}.partial")
        (directory / f"{rank}.partial").replace(directory / f"{rank}.error")
        os._exit(1)  # a normal exit could wait for an unfinished collective
    except Exception:
        traceback.print_exc()
        os._exit(1)
    dist.destroy_process_group()
    (directory / f"{rank}.done").touch()
