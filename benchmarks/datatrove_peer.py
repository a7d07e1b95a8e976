"""The paper's 11 requests on full articles, with datatrove. Runs in a separate virtual environment.

python datatrove_peer.py SETTINGS.json
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.inference.run_inference import InferenceConfig, InferenceRunner
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

settings = json.loads(Path(sys.argv[1]).read_text())
prompts, directory = settings["prompts"], Path(settings["directory"])
totals = {"requests": 0, "input_tokens": 0, "output_tokens": 0}


async def run_rollout(document, generate):
    token_count = document.metadata["tokens"]

    async def get_response(prompt, max_tokens=token_count):
        result = await generate({"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens})
        totals["requests"] += 1
        totals["input_tokens"] += result.usage["prompt_tokens"]
        totals["output_tokens"] += result.usage["completion_tokens"]
        return result.text

    async def generate_and_humanize():
        generated = await get_response(prompts["generate"].format(**document.metadata))
        return [generated, await get_response(prompts["humanize"].format(text=generated))]

    async def run_round_trip(language):
        forward_prompt = prompts["translate"].format(language=language, text=document.text)
        pivot = await get_response(forward_prompt, round(token_count * settings["pivot_ratio"]))
        return [pivot, await get_response(prompts["translate"].format(language="English", text=pivot))]

    paraphrased = get_response(prompts["paraphrase"].format(text=document.text))
    return await asyncio.gather(
        generate_and_humanize(), paraphrased, *map(run_round_trip, settings["languages"])
    )


config = InferenceConfig(
    server_type="endpoint",
    endpoint_url=settings["url"].removesuffix("/v1"),
    model_name_or_path=settings["model"],
    default_generation_params=settings["body"],
    max_concurrent_generations=settings["concurrency"],
)
writer = JsonlWriter(str(directory / "out"), output_filename="${rank}_${chunk_index}.jsonl")
runner = InferenceRunner(run_rollout, config, writer, checkpoints_local_dir=str(directory / "checkpoints"))
reader = JsonlReader(str(Path(settings["articles"]).parent), glob_pattern=Path(settings["articles"]).name)
start_time = time.perf_counter()
LocalPipelineExecutor([reader, runner], logging_dir=str(directory / "logs")).run()
(directory / "result.json").write_text(json.dumps({"seconds": time.perf_counter() - start_time, **totals}))
