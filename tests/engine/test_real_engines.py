"""One small build on a real model through each engine."""

import json
import os
from collections import defaultdict
from multiprocessing import resource_tracker

import psutil
import pytest

from tests.conftest import is_alive
from tests.paper_labels import LABELS

pytestmark = pytest.mark.skipif(
    not os.environ.get("HERO_TEST_MODEL"), reason="needs a model; set HERO_TEST_MODEL to its name"
)


@pytest.mark.parametrize("kind", ["transformers", "vllm"])
def test_real_engine_applies_sampling_and_leaves_no_process(project, monkeypatch, kind):
    engine = {"kind": kind}
    if kind == "vllm":
        executable = os.environ.get("HERO_TEST_VLLM") or pytest.skip("needs vLLM; set HERO_TEST_VLLM")
        engine |= {"executable": executable, "args": ["--enforce-eager"]}
    monkeypatch.delenv("OMP_NUM_THREADS")
    generator = {"model": os.environ["HERO_TEST_MODEL"], "sampling": {"temperature": 0.8}, "engine": engine}
    project.write_articles(2, sentence_count=4)
    # Nearly every round trip fails this gate, so it is requested twice.
    project.settings |= {"generators": [{"name": "real", **generator}], "window_tokens": 32}
    project.settings["gates"] = {"attempts": 2, "min_fidelity": 1}
    # Python's own helper process, which a progress bar's lock starts. It exits with the interpreter.
    resource_tracker.ensure_running()
    initial_children = set(psutil.Process().children(recursive=True))
    project.build()
    assert not [
        child.cmdline()
        for child in set(psutil.Process().children(recursive=True)) - initial_children
        if is_alive(child.pid)
    ]
    assert {record["label"] for record in project.read_rows() + project.read_rejects()} == set(LABELS)
    assert project.read_rows("generated")
    (origin,) = project.corpus.metadata["generators"]["real"]["origins"]
    assert origin["engine"].startswith(kind) and origin["sampling"]["temperature"] == 0.8

    texts = defaultdict(set)
    for path in project.out.glob("answers/*/*/*.jsonl"):
        for response in map(json.loads, path.read_text().splitlines()):
            if response["task"].startswith("translated"):
                texts[response["attempt"]].add(response["text"])
    assert len(texts[1] - texts[0]) >= 4
