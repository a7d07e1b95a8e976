"""Builds one corpus with hero-data and with datatrove, on the same vLLM installation, model and articles.

make bench [ARGS="--model Qwen/Qwen2.5-7B-Instruct --articles 200"]
make bench ARGS="--runs peer,default,window --articles 4"    # only the rows that have a target

Each response is forced to the length of its English original, and a pivot text to 1.3 times that.
"""

import argparse
import json
import math
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import aiohttp
from upath import UPath

from benchmarks.forced_lengths import PIVOT_RATIO, ForcedLengthJob
from hero_data import Manifest, build_corpus, read_articles
from hero_data.engine.server import ManagedServer, create_launch_config
from hero_data.engine.tokenizer import count_model_tokens
from hero_data.engine.vllm import get_cpu_environment
from hero_data.generation.estimate import estimate_workload
from hero_data.generation.prompts import load_prompts
from hero_data.manifest.tasks import load_bundled_tasks
from hero_data.pipeline.build import Steps, prepare_jobs
from hero_data.runtime.event_loop import run_coroutine
from hero_data.sources.article import Article, compute_source_id
from hero_data.text.language import LANGUAGE_NAMES
from hero_data.text.sentences import split_sentences, truncate_to_tokens

TEMPERATURE = 0.7
TARGET_SPEEDUPS = {"default": 2.2, "window": 6}
# From datatrove's parameter sweep. Its n-gram speculative decoding can be added with --peer-args.
PEER_FLAGS = ["--max-model-len=8192", "--max-num-seqs=512", "--max-num-batched-tokens=32768"]
PEER_CONCURRENCY = 512
SHARED_FLAGS = ("--dtype", "--tensor-parallel", "--data-parallel", "--generation-config", "--disable-uvicorn")
PERMISSIVE_GATES = {
    "disabled": ["empty", "refusal", "commentary", "cut_off"],
    "max_repetition": 1,
    "max_untranslated": 1,
    "min_language_confidence": 0,
    "max_copied": 1,
    "min_length_ratio": 0,
    "max_length_ratio": 1000,
    "max_placeholders": 1000,
    "min_fidelity": 0,
}
HERO_DATA_RUNS = {
    "default": {},
    "window": {"window_tokens": 512},
    # These two use the peer's engine, to isolate the source of the speedup.
    "same": {"passage_tokens": None},
    "passages": {},
}
RUNS = ("peer", *HERO_DATA_RUNS, "loop")


class Benchmark:
    def __init__(self, options, directory):
        self.options, self.directory = options, directory
        self.generator = {"name": "bench", "model": options.model, "sampling": {"temperature": TEMPERATURE}}
        self.model = self.create_manifest(self.generator | {"engine": {"kind": "vllm"}}).generators[0]
        usable = (article for article in read_articles("demo://news") if isinstance(article, Article))
        long_articles = (item for item in usable if self.count_tokens(item.text) > options.article_tokens)
        selected_articles = islice(long_articles, options.skip, options.skip + options.articles)
        self.articles = list(map(self.create_record, selected_articles))
        (directory / "articles.jsonl").write_text(
            "".join(f"{json.dumps(record)}\n" for record in self.articles)
        )

    def count_tokens(self, text):
        return count_model_tokens(self.model, text)

    def create_record(self, article):
        text = truncate_to_tokens(article.text, self.options.article_tokens)
        sizes = {"tokens": self.count_tokens(text), "sentences": len(split_sentences(text))}
        return {"id": compute_source_id(text), "title": article.title, "text": text, **sizes}

    def create_manifest(self, generator, **settings):
        source = {"name": "news", "path": str(self.directory / "articles.jsonl")}
        return Manifest(
            name="bench", sources=[source], generators=[generator], gates=PERMISSIVE_GATES, **settings
        )

    def build_body(self, run):
        # A separate salt prevents prefix cache hits between runs.
        return {"ignore_eos": True, "repetition_detection": None, "cache_salt": run}

    @contextmanager
    def start_engine(self, for_peer):
        (job,) = prepare_jobs(self.create_manifest(self.generator), UPath(self.directory / "sizing"), None)
        # A short run is compiled too, since start-up is not timed.
        workload = replace(estimate_workload(job, job.article_store.buckets), output_tokens=math.inf)
        config = create_launch_config(self.model, workload, self.directory)
        if for_peer:
            shared_flags = [flag for flag in config.command if flag.startswith(SHARED_FLAGS)]
            cpu_environment = get_cpu_environment()
            environment = {
                name: value for name, value in config.environment.items() if name not in cpu_environment
            }
            config = replace(
                config, command=[*config.command[:3], *shared_flags, *PEER_FLAGS], environment=environment
            )
        extra_args = self.options.peer_args if for_peer else self.options.our_args
        command = [*config.command, *self.options.args.split(), *extra_args.split()]
        server = ManagedServer(self.model, replace(config, command=command), self.directory / "vllm.log")

        async def start_server():
            async with aiohttp.ClientSession() as session:
                await server.start_process(session)

        try:
            run_coroutine(start_server())
            yield server.url, PEER_CONCURRENCY if for_peer else config.server_info.concurrency
        finally:
            server.stop_process()

    def run_hero_data(self, run, url, concurrency, **settings):
        generator = self.generator | {"base_url": url, "extra_body": self.build_body(run), "timeout": 7200}
        generator["concurrency"] = concurrency
        manifest = self.create_manifest(generator, **settings)
        texts = {record["id"]: record["text"] for record in self.articles}

        def prepare_forced_jobs(*arguments):
            return [ForcedLengthJob(**job.__getstate__(), texts=texts) for job in prepare_jobs(*arguments)]

        start_time = time.perf_counter()
        result = build_corpus(manifest, self.directory / run, steps=Steps(prepare=prepare_forced_jobs))
        seconds = time.perf_counter() - start_time
        usage = result.corpus.metadata["generators"]["bench"]
        tokens = {key: usage[key] for key in ("input_tokens", "output_tokens")}
        return {"seconds": seconds, "requests": usage["answers"], **tokens}

    def run_peer(self, url):
        directory = self.directory / "peer"
        directory.mkdir()
        settings = {
            "url": url,
            "model": self.options.model,
            "body": {"temperature": TEMPERATURE, **self.build_body("peer")},
            "concurrency": PEER_CONCURRENCY,
            "articles": str(self.directory / "articles.jsonl"),
            "directory": str(directory),
            "prompts": load_prompts(None),
            "languages": [LANGUAGE_NAMES[code] for code in load_bundled_tasks().languages],
            "pivot_ratio": PIVOT_RATIO,
        }
        (directory / "settings.json").write_text(json.dumps(settings))
        script = Path(__file__).with_name("datatrove_peer.py")
        subprocess.run([self.options.peer_python, script, directory / "settings.json"], check=True)
        return json.loads((directory / "result.json").read_text())

    def run_generate_loop(self):
        """One paraphrase with `transformers.generate`, to be scaled by tokens: a full run takes hours."""
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from hero_data.runtime.hardware import has_native_cpu_bfloat16

        gpu = torch.cuda.is_available()
        dtype = torch.bfloat16 if gpu or has_native_cpu_bfloat16() else torch.float32
        model = AutoModelForCausalLM.from_pretrained(self.options.model, dtype=dtype).to(
            "cuda" if gpu else "cpu"
        )
        article = self.articles[0]
        messages = [
            {"role": "user", "content": load_prompts(None)["paraphrase"].format(text=article["text"])}
        ]
        tokenizer = AutoTokenizer.from_pretrained(self.options.model)
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        lengths = {"min_new_tokens": article["tokens"], "max_new_tokens": article["tokens"]}
        start_time = time.perf_counter()
        model.generate(**inputs.to(model.device), do_sample=True, temperature=TEMPERATURE, top_k=0, **lengths)
        sizes = {"input_tokens": inputs["input_ids"].shape[1], "output_tokens": article["tokens"]}
        return {"seconds": time.perf_counter() - start_time, "requests": 1, **sizes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=".venv-datatrove/bin/python")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument(
        "--articles", type=int, default=10, help="enough to saturate the engine; 200 on a GPU"
    )
    parser.add_argument("--skip", type=int, default=0, help="start at a later article")
    parser.add_argument("--article-tokens", type=int, default=1000, help="the length of each article")
    parser.add_argument("--runs", default=",".join(RUNS), help="any of %(default)s")
    parser.add_argument("--passage-tokens", type=int, help="instead of the default")
    for name, target in [
        ("--args", "both engines"),
        ("--our-args", "hero-data's engine"),
        ("--peer-args", "the peer's engine"),
    ]:
        parser.add_argument(name, default="", help=f"more arguments for {target}")
    options = parser.parse_args()
    runs, results = options.runs.split(","), {}
    if unknown_runs := set(runs) - set(RUNS):
        parser.error(f"unknown run `{min(unknown_runs)}`; use any of {', '.join(RUNS)}")
    passages = {"passage_tokens": options.passage_tokens} if options.passage_tokens else {}
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(options, Path(directory))
        for for_peer, names in [(False, ["default", "window"]), (True, ["peer", "same", "passages"])]:
            if names := [name for name in names if name in runs]:
                with benchmark.start_engine(for_peer) as (url, concurrency):
                    for name in names:
                        is_hero_data = name in HERO_DATA_RUNS
                        results[name] = (
                            benchmark.run_hero_data(name, url, concurrency, **passages | HERO_DATA_RUNS[name])
                            if is_hero_data
                            else benchmark.run_peer(url)
                        )
                        print(name, results[name], flush=True)
        if "loop" in runs:
            results["loop"] = benchmark.run_generate_loop()
            print("loop", results["loop"])
    print(f"{options.model}, {len(benchmark.articles)} articles of {options.article_tokens} tokens")
    print_ratios(results)


def print_ratios(results):
    for name in HERO_DATA_RUNS:
        if {name, "peer"} <= results.keys():
            hero_data, peer = results[name], results["peer"]
            speedup = peer["seconds"] / hero_data["seconds"]
            tokens = hero_data["output_tokens"] / peer["output_tokens"]
            target = f" (target: {TARGET_SPEEDUPS[name]}x)" if name in TARGET_SPEEDUPS else ""
            print(f"{name}: {speedup:.2f}x datatrove{target}, with {tokens:.1%} of its output tokens")
            if name != "window" and abs(tokens - 1) > 0.05:
                print(f"{name}: the ratio is invalid, because the output token counts differ by over 5%")
    if {"default", "loop"} <= results.keys():
        hero_data, loop = (
            results[name]["output_tokens"] / results[name]["seconds"] for name in ("default", "loop")
        )
        print(f"default: {hero_data / loop:.1f}x a transformers.generate loop")


if __name__ == "__main__":
    main()
