"""A model server that this process starts and restarts."""

import asyncio
import logging
import shlex
import time
from dataclasses import replace
from pathlib import Path

import aiohttp

from hero_data.engine import transformers_serve, vllm
from hero_data.engine.launch import LaunchConfig, Workload
from hero_data.engine.model_files import load_model_info
from hero_data.engine.tokenizer import get_tokenizer
from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.process import LOOPBACK, ManagedProcess, find_free_port

log = logging.getLogger(__name__)


def validate_managed_server(generator: Generator) -> None:
    """Raise `InputError` if the server of `generator` cannot start. Does not load the weights."""
    load_model_info(generator)
    tokenizer = get_tokenizer(generator)
    if tokenizer and not generator.tokenizer and not tokenizer.chat_template and not generator.engine.args:
        raise InputError(f"{generator.model}: has no chat template. Use its instruct or chat variant.")
    (vllm if vllm.find_executable(generator) else transformers_serve).validate_engine(generator)


def create_launch_config(generator: Generator, workload: Workload, temporary_directory: Path) -> LaunchConfig:
    model = load_model_info(generator)
    context_tokens = min(workload.context_tokens, model.context_tokens or workload.context_tokens)
    workload = replace(workload, context_tokens=generator.context or context_tokens)
    if executable := vllm.find_executable(generator):
        return vllm.create_launch_config(executable, generator, model, workload)
    return transformers_serve.create_launch_config(generator, model, workload, temporary_directory)


class ManagedServer:
    def __init__(self, generator: Generator, config: LaunchConfig, log_file: Path) -> None:
        self.url = ""
        self._process: ManagedProcess | None = None
        self._generator, self._config, self._log_file = generator, config, log_file

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.is_running

    async def start_process(self, session: aiohttp.ClientSession) -> None:
        await asyncio.to_thread(self.stop_process)
        name, engine, port = self._generator.name, self._config.server_info.engine, find_free_port()
        command = [*self._config.command, "--host", LOOPBACK, "--port", str(port)]
        log.info("Starting %s for %s; log file: %s", engine, name, self._log_file)
        self._log_file.parent.mkdir(exist_ok=True)
        with self._log_file.open("a") as file:
            file.write(f"$ {shlex.join(command)}\n")
        self._process = ManagedProcess(command, self._config.environment, self._log_file)
        self.url = f"http://{LOOPBACK}:{port}/v1"
        timeout, start_time = self._generator.engine.start_timeout, time.monotonic()
        while not await self._is_healthy(session):
            if not self.is_running:
                problem = "exited during startup. Correct the generator's settings"
            elif time.monotonic() - start_time > timeout:
                problem = f"was not ready after {timeout:g} s. Increase `engine.start_timeout` if it is slow"
            else:
                await asyncio.sleep(0.25)
                continue
            raise InputError(f"Generator {name}: {engine} {problem}.\n{self.summarize_log()}")

    def stop_process(self) -> None:
        if self._process:
            self._process.stop()

    def summarize_log(self) -> str:
        assert self._process
        return f"{self._process.read_log_errors()}\nLog file: {self._log_file}"

    async def _is_healthy(self, session: aiohttp.ClientSession) -> bool:
        url = self.url.removesuffix("/v1") + "/health"
        try:
            async with session.get(url, timeout=aiohttp.ClientTimeout(total=5)) as response:
                return response.ok
        except aiohttp.ClientError, TimeoutError:
            return False
