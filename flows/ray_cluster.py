"""Generation on a Ray cluster: one long-running task, with a separate engine, per GPU."""

import logging
import signal
import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import ray
from prefect import get_client
from prefect.context import SettingsContext
from prefect.settings import Profile, Settings, get_current_settings
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from upath import UPath

from hero_data.errors import HeroError, Incomplete, InputError
from hero_data.flows.bucket_queue import ClaimedBuckets, start_bucket_queue
from hero_data.flows.tasks import create_task, run_task
from hero_data.generation.completion import list_pending_buckets
from hero_data.generation.job import Job
from hero_data.generation.job_group import JobGroup
from hero_data.manifest.generator import Generator
from hero_data.pipeline.build import Steps, generate_responses
from hero_data.runtime.process import exit_interrupted
from hero_data.runtime.storage import remove_file, write_text

log = logging.getLogger(__name__)
CONNECT_TIMEOUT = NODE_POLL_SECONDS = 5
MAX_WORKER_RETRIES = 10


@contextmanager
def connect_cluster(address: str, steps: Steps) -> Iterator[Steps]:
    """Yield `steps`, with `check` and `generate` running on the Ray cluster at `address`."""
    options: dict[str, Any] = {"address": address, "logging_level": logging.ERROR, "log_to_driver": False}
    if address == "local":
        options["include_dashboard"] = False
    elif address != "auto":
        _validate_address(address)
    with ExitStack() as stack:
        stack.callback(_set_sigterm_handler, signal.getsignal(signal.SIGTERM))
        try:
            runner: RayTaskRunner[Any] = stack.enter_context(RayTaskRunner(None, options))
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise HeroError(f"Cannot connect to Ray at {address}: {error}") from error
        # Ray's handler prints a native stack trace, and aborts the process while the run is being cancelled.
        # Prefect's does not interrupt `ray.wait`, which ends only on SystemExit or KeyboardInterrupt.
        _set_sigterm_handler(exit_interrupted)
        check = partial(run_task, _check_job, "check")
        yield replace(steps, check=check, generate=partial(_generate_on_workers, runner))


def _set_sigterm_handler(handler: Any) -> None:
    with suppress(ValueError):  # Only the main thread can set a handler.
        signal.signal(signal.SIGTERM, handler)


def _generate_on_workers(runner: RayTaskRunner[Any], group: JobGroup, assembly_jobs: list[Job]) -> int:
    generator, used_tokens = group.jobs[0].generator, group.used_tokens
    task_count, tasks_per_node, resources = _plan_placement(generator)
    task_count = min(task_count, len(group.buckets))
    max_tokens = group.max_tokens and max(1, (group.max_tokens - used_tokens) // task_count)
    jobs = [replace(job, generator=_split_rate_limits(job.generator, task_count)) for job in group.jobs]
    group = JobGroup(jobs, group.buckets, max_tokens, task_count=task_count, tasks_per_node=tasks_per_node)
    # Another task would exceed a limit that the first ones have divided.
    is_fixed = max_tokens or (generator.base_url and (generator.concurrency or generator.requests_per_minute))
    log.info("Running %s on %d Ray workers; their progress is in the Prefect UI", group.name, task_count)
    queue, futures = start_bucket_queue(group.buckets), list[Any]()
    # Wait for all tasks, so that one failure does not discard the others' requests in flight.
    while True:
        # A retry would spend its part of `max_tokens` again.
        with remote_options(max_retries=0 if max_tokens else MAX_WORKER_RETRIES, **resources):
            for index in range(len(futures), task_count):
                task_group = replace(group, claimed_buckets=ClaimedBuckets(queue, index))
                task = create_task(
                    generate_responses, f"generate {group.name} {index + 1}", task_group, assembly_jobs
                )
                futures.append(runner.submit(task, {}))
        references = [future.wrapped_future for future in futures]
        if not ray.wait(references, num_returns=len(references), timeout=NODE_POLL_SECONDS)[1]:
            break
        with suppress(HeroError):  # Every node may be lost for a while.
            if not is_fixed and (placement := _plan_placement(generator))[2].keys() == resources.keys():
                task_count = min(placement[0], len(futures) + ray.get(queue.count_unclaimed.remote()))
    try:
        return used_tokens + sum(future.result() for future in futures)
    except ray.exceptions.RayError as error:
        raise Incomplete(f"a Ray worker failed permanently ({error}).") from error


def _select_nodes(generator: Generator) -> list[dict[str, Any]]:
    """Return the GPU nodes if `generator` needs an engine and there are any, else all nodes with a CPU."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not nodes:
        raise HeroError("The Ray cluster has no node with a CPU. Start its workers first.")
    return [node for node in nodes if node["Resources"].get("GPU") and not generator.base_url] or nodes


def _plan_placement(generator: Generator) -> tuple[int, int, dict[str, Any]]:
    """Return the number of tasks, their maximum on one node, and the resources that each one reserves."""
    nodes = [node["Resources"] for node in _select_nodes(generator)]
    if generator.base_url or "GPU" not in nodes[0]:
        return len(nodes), 1, {"num_cpus": min(node["CPU"] for node in nodes)}
    gpu_count = generator.engine.min_gpu_count
    if not any(task_counts := [int(node["GPU"]) // gpu_count for node in nodes]):
        raise InputError(f"Generator {generator.name}: no Ray node has {gpu_count} GPUs for `engine`.")
    return sum(task_counts), max(task_counts), {"num_gpus": gpu_count}


def _split_rate_limits(generator: Generator, task_count: int) -> Generator:
    """The limits of an external server apply to the sum of all tasks."""
    if not generator.base_url:
        return generator
    concurrency = generator.concurrency and max(1, generator.concurrency // task_count)
    rate = generator.requests_per_minute and generator.requests_per_minute / task_count
    return generator.model_copy(update={"concurrency": concurrency, "requests_per_minute": rate})


def _check_job(job: Job) -> list[str]:
    """Like `pipeline.build.check_job`, but validate every worker node."""
    if not (buckets := list_pending_buckets(job)):
        return []
    marker_file, token = job.directory / ".reachable", uuid.uuid4().hex
    write_text(marker_file, token)
    arguments = (version("hero-data"), get_current_settings(), marker_file, token, job)
    try:
        nodes, function = _select_nodes(job.generator), ray.remote(_find_node_error)
        strategies = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
        calls = [function.options(num_cpus=0, scheduling_strategy=strategy) for strategy in strategies]
        for node, future in zip(nodes, [call.remote(*arguments) for call in calls], strict=True):
            try:
                node_error = ray.get(future)
            except ray.exceptions.RayError as error:
                node_error = InputError(f"cannot run hero-data ({str(error).splitlines()[-1]}). Install it.")
            if node_error:
                raise type(node_error)(f"Ray worker {node['NodeManagerAddress']}: {node_error.args[0]}")
    finally:
        remove_file(marker_file)
    return buckets


def _find_node_error(
    release: str, settings: Settings, marker_file: UPath, token: str, job: Job
) -> HeroError | None:
    if version("hero-data") != release:
        return InputError(f"has hero-data {version('hero-data')}. Install version {release}.")
    if not _has_content(marker_file, token):
        return InputError(f"cannot access {marker_file.parent}. Use shared storage, and provide its keys.")
    context = SettingsContext(profile=Profile(name="worker", settings={}), settings=settings)
    with context, get_client(sync_client=True) as client:
        if client.api_healthcheck():
            return InputError(f"cannot connect to Prefect at {client.api_url}. Correct PREFECT_API_URL.")
    try:
        job.validate_generator()
    except HeroError as error:
        return error
    return None


def _has_content(path: UPath, expected_text: str) -> bool:
    try:
        return path.read_text() == expected_text
    except OSError:
        return False


def _validate_address(address: str) -> None:
    """Ray would retry an unreachable `address` for many minutes."""
    host, _, port = address.rpartition(":")
    if "://" in host or not host or not port.isdigit():
        raise InputError(f"--ray {address}: expected `local`, `auto`, or the head node's HOST:PORT.")
    try:
        socket.create_connection((host, int(port)), CONNECT_TIMEOUT).close()
    except OSError as error:
        raise HeroError(f"No Ray cluster at {address} ({error}). Start it, or correct --ray.") from error
