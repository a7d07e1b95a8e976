"""A build that is killed 30 times, while 10% of requests fail, must produce the rows of a baseline build.

python -m benchmarks.soak [SEED [URL]]

URL is an empty prefix on object storage, such as s3://bucket/soak. The default is the local disk.
"""

import asyncio
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiohttp import web

from hero_data.runtime.storage import is_local, remove_directory, remove_file, resolve_location
from tests.conftest import Project
from tests.fake_server import FakeChatServer, make_completion
from tests.flows.test_object_storage import KILL_DURING_COMPACTION

KILL_COUNT, FAULT_RATE, ARTICLE_COUNT = 30, 0.1, 120
# Of `KILL_COUNT`. A local disk has no compaction, so those kills happen during generation too.
PUBLISHING_KILL_COUNT, COMPACTION_KILL_COUNT = 5, 8


def make_handler(rng, fault_rate):
    async def handle_call(call):
        await asyncio.sleep(0.02)
        if rng.random() >= fault_rate:
            # Some responses always fail a gate, so that rejects are compared too.
            return (
                make_completion("")
                if random.Random(call.prompt).random() < 0.02 and call.task != "probe"
                else None
            )
        fault = rng.randrange(6)
        if fault == 0:
            call.http_request.transport.abort()
        return [
            web.Response(),
            web.Response(status=429),
            web.Response(status=503),
            web.Response(text="<html>"),
            web.json_response({"choices": []}),
            make_completion("Half an", "abort"),
        ][fault]

    return handle_call


def run_build(project):
    build = project.spawn_build("--no-prefect")
    _, error = build.communicate()
    assert build.returncode == 0, error
    return project.read_rows(), sorted(reject["id"] for reject in project.read_rejects())


def list_files(project, subdirectory):
    directory = resolve_location(project.out) / subdirectory
    directory.fs.invalidate_cache()
    return directory.fs.find(directory.path)


def count_repeated_responses(project):
    """A stored response that is requested again leaves two different lines with one key."""
    filesystem, lines = resolve_location(project.out).fs, set()
    for path in list_files(project, "answers"):
        if path.endswith(".jsonl"):
            lines.update(filesystem.cat_file(path).split(b"\n")[:-1])
    return len(lines) - len({json.loads(line)["key"] for line in lines})


def kill_build(project, rng, during_generation):
    """Kill a build after a random number of responses, or at a random time during assembly and publishing."""
    directory = resolve_location(project.out)
    target_count = len(project.server.completed_calls) + rng.randrange(1, 100)
    if not during_generation:  # A finished build would have nothing to do.
        remove_directory(directory / ".checkpoints/records")
        remove_file(directory / ".checkpoints/corpus")
    build = project.spawn_build("--no-prefect")
    if during_generation:
        while len(project.server.completed_calls) < target_count and build.poll() is None:
            time.sleep(0.002)
        if not is_local(directory):  # Responses are uploaded each second.
            time.sleep(rng.uniform(0, 1))
    else:
        for line in build.stderr:
            if "All responses are cached" in line:
                break
        while not list_files(project, ".staging") and build.poll() is None and rng.random() > 0.001:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
    was_killed = build.poll() is None
    build.kill()
    build.communicate()
    shard_names = [path.rpartition("/")[2] for path in list_files(project, "data")]
    assert len({name.partition("-")[0] for name in shard_names}) <= 1
    return was_killed


def kill_compaction(project, rng):
    """A compaction lasts milliseconds, so the build kills itself after a random number of its steps."""
    arguments = project.write_manifest(), project.out, str(rng.randrange(1, 6))
    build = subprocess.run([sys.executable, "-c", KILL_DURING_COMPACTION, *arguments], check=False)
    return build.returncode == -signal.SIGKILL


def main():
    rng = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0)
    with tempfile.TemporaryDirectory() as directory:
        server = FakeChatServer()
        project = Project(Path(directory), server, None)
        project.write_articles(ARTICLE_COUNT, sentence_count=24)
        server.handler = make_handler(rng, 0)
        baseline, baseline_count = run_build(project), len(server.completed_calls)
        project.out = sys.argv[2] if sys.argv[2:] else Path(directory, "faulty")
        server.handler, kill_counts = make_handler(rng, FAULT_RATE), Counter()
        compaction_count = 0 if is_local(resolve_location(project.out)) else COMPACTION_KILL_COUNT
        counts = KILL_COUNT - PUBLISHING_KILL_COUNT - compaction_count, compaction_count
        for phase in rng.sample(["generation", "compaction"], sum(counts), counts=counts):
            is_killed = (
                kill_compaction(project, rng) if phase == "compaction" else kill_build(project, rng, True)
            )
            kill_counts[phase] += is_killed
        run_build(project)
        while kill_counts.total() < KILL_COUNT:
            kill_counts["publishing"] += kill_build(project, rng, False)
        faulty, repeated_count = run_build(project), count_repeated_responses(project)
        faulty_count = sum(call.task != "probe" for call in server.completed_calls[baseline_count:])
    print(f"{kill_counts.total()} kills, by phase: {dict(kill_counts)}")
    print(
        f"{faulty_count:,} responses, against {baseline_count:,} in baseline; {repeated_count} stored twice"
    )
    print(f"{len(faulty[0]):,} rows and {len(faulty[1]):,} rejects; equal to baseline: {faulty == baseline}")
    sys.exit(faulty != baseline or repeated_count > 0)


if __name__ == "__main__":
    main()
