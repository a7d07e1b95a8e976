"""The overhead of the pipeline, against a fake server that responds immediately.

python -m benchmarks.scale ceiling     output tokens per second, on articles of 1,000 tokens
python -m benchmarks.scale prefect     the overhead of Prefect, on a small and a larger build
python -m benchmarks.scale commands    the latency of the quick commands
python -m benchmarks.scale compare EXECUTABLE...    `ceiling`, relative to other installations of hero-data
python -m benchmarks.scale reruns [SMALL LARGE]    reruns, resuming and unequal Ray workers, at these sizes
python -m benchmarks.scale growth [ARTICLE_COUNT]    the time and memory of ten times the articles
"""

import asyncio
import json
import os
import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
import yaml

from hero_data.runtime.process import ManagedProcess, find_free_port
from tests.conftest import wait_until
from tests.fake_server import MODEL, FakeChatServer, write_articles

EXECUTABLE = Path(sys.executable).with_name("hero-data")
# For Ray: the seconds per response of each node, and the requests in flight on each.
NODE_LATENCIES, NODE_CONCURRENCY = (0.1, 0.5), 16


def measure_command(*arguments, executable=EXECUTABLE, kill_condition=lambda: False):
    """Return the duration, the peak memory of all its processes combined, and the main process's CPU time."""
    command = [executable, *arguments]
    with tempfile.TemporaryFile("w+") as log:
        start_time, peak_bytes, cpu_seconds = time.perf_counter(), 0, 0
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                if kill_condition():
                    process.kill()
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(child.memory_info().rss for child in processes))
                cpu_seconds = sum(process.cpu_times()[:2])
                process.wait(0.2)
        seconds = time.perf_counter() - start_time
        if process.returncode and not kill_condition():
            log.seek(0)
            sys.exit(log.read())
    return {
        "seconds": round(seconds, 2),
        "peak_mb": peak_bytes // 2**20,
        "main_cpu_seconds": round(cpu_seconds, 1),
    }


class Workspace:
    """Synthetic articles, a manifest and a fake server."""

    def __init__(self, directory, article_count, sentence_count=8, settings=None, **generator_settings):
        self.server = FakeChatServer(owner="vllm", record_calls=False)
        self.directory = Path(tempfile.mkdtemp(dir=directory))
        self.out = self.directory / "out"
        write_articles(self.directory / "articles.jsonl", article_count, sentence_count)
        generator = {"name": "instant", "model": MODEL, "base_url": self.server.url, **generator_settings}
        sources = [{"name": "town", "path": "articles.jsonl"}]
        manifest = {"name": "scale", "sources": sources, "generators": [generator], **(settings or {})}
        (self.directory / "manifest.yaml").write_text(yaml.safe_dump(manifest))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.stop_serving()

    def measure_build(self, mode="--no-prefect", **options):
        return measure_command("build", self.directory / "manifest.yaml", "--out", self.out, mode, **options)

    def measure_addition(self, article_count):
        """Return the seconds of a build after 1% of `article_count` were added."""
        write_articles(self.directory / "articles.jsonl", round(1.01 * article_count))
        return self.measure_build()["seconds"]

    def read_usage(self):
        return json.loads((self.out / "corpus.json").read_text())["generators"]["instant"]

    def count_bytes(self, subdirectory):
        return sum(path.stat().st_size for path in (self.out / subdirectory).rglob("*") if path.is_file())


def cache_bytecode(directory, executables):
    """pip compiles an installation, but uv does not, and `PYTHONDONTWRITEBYTECODE` would keep it that way."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{directory}/bytecode")
    for executable in executables:
        with Workspace(directory, 12) as workspace:
            workspace.measure_build(executable=executable)


def measure_ceiling(directory):
    with Workspace(directory, 400, 72) as workspace:
        result, usage = workspace.measure_build(), workspace.read_usage()
    tokens = usage["output_tokens"]
    print(f"{tokens:,} output tokens in {usage['answers']:,} responses: {result}")
    print(f"{tokens / usage['seconds']:,.0f} tokens/s generating, {tokens / result['seconds']:,.0f} overall")
    print(f"{tokens / result['main_cpu_seconds']:,.0f} tokens per CPU second of the main process")
    for subdirectory in ("answers", ".checkpoints", "data"):
        print(f"{subdirectory}: {workspace.count_bytes(subdirectory) / tokens:.1f} bytes per output token")
    for command in ("verify", "report"):
        print(command, measure_command(command, workspace.out))


def compare_executables(directory, executables):
    """Alternate between the executables, so that a change in the machine's speed affects them all."""
    cache_bytecode(directory, executables)
    durations = {executable: [] for executable in [EXECUTABLE, *executables]}
    for _ in range(3):
        for executable, seconds in durations.items():
            with Workspace(directory, 100, 72) as workspace:
                result = workspace.measure_build(executable=executable)
            seconds.append(result["seconds"])
            print(f"{executable}: {workspace.read_usage()['answers']:,} responses, {result}", flush=True)
    for executable in executables:
        print(
            f"{min(durations[executable]) / min(durations[EXECUTABLE]):.2f}x the throughput of {executable}"
        )


def measure_reruns(directory, small_count=2_000, large_count=20_000):
    def print_fraction(work, seconds):
        print(f"  {work}: {seconds / build['seconds']:.1%} ({seconds:.1f} s)", flush=True)

    with Workspace(directory, 12) as workspace:
        workspace.measure_build("--prefect")  # `cache_bytecode` does not import Prefect.
    for article_count in (small_count, large_count):
        with Workspace(directory, article_count) as workspace:
            build = workspace.measure_build()
            response_count = workspace.read_usage()["answers"]
            print(f"{article_count:,} articles: {build}")
            print_fraction("A rerun with nothing to do", workspace.measure_build()["seconds"])
            print_fraction("The same with Prefect", workspace.measure_build("--prefect")["seconds"])
            print_fraction("1% more articles", workspace.measure_addition(article_count))
    seconds = measure_resume(directory, large_count, 0.9 * response_count)
    print_fraction("From a restart at 90% to the first request", seconds)
    excess = measure_unequal_nodes(directory, small_count) - 1
    print(f"Two Ray workers, one five times slower: {excess:.1%} over the ideal time")


def measure_growth(directory, article_count=20_000):
    """The smaller build runs before and after the larger one, since the machine's speed may drift."""
    builds = []
    for count in (article_count, 10 * article_count, article_count):
        # Without round trips, generation is a smaller part of the build, and hides less of the other steps.
        with Workspace(directory, count, settings={"languages": []}) as workspace:
            builds.append(workspace.measure_build())
            print(f"{count:,} articles: {builds[-1]}", flush=True)
            if count > article_count:
                print(f"  A rerun with nothing to do: {workspace.measure_build()['seconds']:.1f} s")
                print(f"  1% more articles: {workspace.measure_addition(count):.1f} s", flush=True)
    before, large, after = builds
    for key in ("seconds", "peak_mb"):
        print(f"{key}: {2 * large[key] / (before[key] + after[key]):.2f}x")


def measure_resume(directory, article_count, completed_count):
    """Kill a build after `completed_count` responses. Return the seconds from its restart to a request."""
    timestamps = []

    async def record_and_stall(call):
        timestamps.append(call.timestamp)
        if len(timestamps) > completed_count:
            await asyncio.Event().wait()

    with Workspace(directory, article_count) as workspace:
        workspace.server.handler = record_and_stall
        workspace.measure_build(kill_condition=lambda: len(timestamps) > completed_count)
        wait_until(lambda: not workspace.server.in_flight)
        previous_count, start_time = len(timestamps), time.monotonic()
        workspace.measure_build(kill_condition=lambda: len(timestamps) > previous_count)
    return timestamps[previous_count] - start_time


def measure_unequal_nodes(directory, article_count):
    """Return the time from the first request to the last response, relative to a perfect division of work."""
    start_times, end_times = [], []

    async def respond_at_speed_of_node(call):
        start_times.append(call.timestamp)
        await asyncio.sleep(float(call.http_request.headers["Authorization"].removeprefix("Bearer ")))
        end_times.append(time.monotonic())

    os.environ["RAY_AUTH_TOKEN"], port = secrets.token_hex(), find_free_port()
    command = [str(EXECUTABLE.with_name("ray")), "start", "--block", "--num-cpus=1", "--disable-usage-stats"]
    command += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    roles = ["--head", f"--port={port}", "--include-dashboard=false"], [f"--address=127.0.0.1:{port}"]
    settings = {"api_key_env": "NODE_LATENCY", "concurrency": 2 * NODE_CONCURRENCY}
    with Workspace(directory, article_count, **settings) as workspace, ExitStack() as stack:
        for latency, role in zip(NODE_LATENCIES, roles, strict=True):
            log_path = workspace.directory / f"node-{latency}.log"
            # A node sends its latency as its API key.
            stack.callback(
                ManagedProcess(command + role, os.environ | {"NODE_LATENCY": str(latency)}, log_path).stop
            )
            wait_until(lambda path=log_path: "Ray runtime started" in path.read_text(), 120)
        workspace.server.handler = respond_at_speed_of_node
        workspace.measure_build(f"--ray=127.0.0.1:{port}")
    ideal_seconds = len(end_times) / sum(NODE_CONCURRENCY / latency for latency in NODE_LATENCIES)
    return (end_times[-1] - start_times[0]) / ideal_seconds


def measure_prefect(directory):
    for article_count in (10, 1000):
        results = []
        for mode in ("--no-prefect", "--prefect"):
            with Workspace(directory, article_count) as workspace:
                results.append(workspace.measure_build(mode))
        baseline, flow = results
        overhead = flow["seconds"] - baseline["seconds"]
        print(f"{article_count} articles: {baseline} without Prefect, {flow} with it: {overhead:+.1f} s")


def measure_quick_commands(_):
    print("--help", measure_command("--help"))
    print("plan demo --out corpus/demo", measure_command("plan", "demo", "--out", "corpus/demo"))
    print("read demo://news", measure_command("read", "demo://news"))


if __name__ == "__main__":
    benchmarks = {"ceiling": measure_ceiling, "prefect": measure_prefect, "commands": measure_quick_commands}
    match sys.argv[1:]:
        case ["compare", *executables]:
            functions = [partial(compare_executables, executables=executables)]
        case ["reruns" | "growth" as name, *counts]:
            measure = measure_reruns if name == "reruns" else measure_growth
            functions = [lambda directory: measure(directory, *map(int, counts))]
        case names:
            functions = [benchmarks[name] for name in names or benchmarks]
    with tempfile.TemporaryDirectory() as directory:
        cache_bytecode(directory, [EXECUTABLE])
        for function in functions:
            function(directory)
