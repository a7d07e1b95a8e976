"""Creating a generator's client, for a managed server or for the external servers in `base_url`."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import aiohttp

from hero_data.engine import external
from hero_data.engine.client import Client
from hero_data.engine.endpoint import Endpoint
from hero_data.engine.launch import Workload
from hero_data.engine.protocol import ServerInfo
from hero_data.engine.server import ManagedServer, create_launch_config
from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.event_loop import run_in_daemon_thread
from hero_data.runtime.hardware import get_gpu_memory_sizes
from hero_data.runtime.open_files import raise_open_file_limit

IDLE_TIMEOUT, INITIAL_PROBE_TIMEOUT = 600, 5
CPU_IDLE_TIMEOUT = 3600  # A CPU divides a few hundred tokens per second among all requests in flight.
# Without `timeout`, a request may take this multiple of the idle timeout while other requests complete.
REQUEST_TIMEOUT_FACTOR = 6


async def validate_external_servers(generator: Generator, force_probe: bool) -> None:
    """`force_probe` sends a request, since a server may list the model but refuse the key or a setting."""
    async with _connect_external(generator, force_probe):
        pass


@asynccontextmanager
async def open_client(generator: Generator, workload: Workload, log_file: Path) -> AsyncIterator[Client]:
    if generator.base_url:
        async with _connect_external(generator) as client:
            yield client
        return
    with tempfile.TemporaryDirectory(prefix="hero-data-") as directory:
        config = await run_in_daemon_thread(create_launch_config, generator, workload, Path(directory))
        # The server inherits the limit, so raise it before the start.
        info = replace(config.server_info, concurrency=raise_open_file_limit(config.server_info.concurrency))
        server = ManagedServer(generator, config, log_file)
        idle_timeout = IDLE_TIMEOUT if get_gpu_memory_sizes() else CPU_IDLE_TIMEOUT
        try:
            async with _open_endpoints(generator, [server], idle_timeout) as (session, endpoints):
                await server.start_process(session)
                if info.engine == "vllm":
                    info = replace(info, engine=await external.fetch_vllm_version(session, server.url))
                yield Client(generator, info, endpoints)
        finally:
            server.stop_process()


@asynccontextmanager
async def _connect_external(generator: Generator, force_probe: bool = False) -> AsyncIterator[Client]:
    urls = generator.base_url
    async with _open_endpoints(generator, list(urls), IDLE_TIMEOUT, _read_api_key(generator)) as opened:
        session, endpoints = opened
        infos = await asyncio.gather(*(external.inspect_server(session, url, generator) for url in urls))
        client = _create_external_client(generator, infos, endpoints)
        # Some servers list no models, or list them under other names, so only a request can verify them.
        unverified = [endpoint for endpoint, info in zip(endpoints, infos, strict=True) if not info]
        await client.probe_endpoints(endpoints if force_probe else unverified, INITIAL_PROBE_TIMEOUT)
        # A server that was still starting can be identified now.
        if started := [endpoint.url for endpoint in unverified if endpoint.is_healthy]:
            infos += await asyncio.gather(
                *(external.inspect_server(session, url, generator) for url in started)
            )
            client = _create_external_client(generator, infos, endpoints)
        yield client


def _create_external_client(
    generator: Generator, infos: list[ServerInfo | None], endpoints: list[Endpoint]
) -> Client:
    info = external.merge_server_infos(generator, [info for info in infos if info])
    concurrency = raise_open_file_limit(generator.concurrency or info.concurrency * len(endpoints))
    return Client(generator, replace(info, concurrency=concurrency), endpoints)


@asynccontextmanager
async def _open_endpoints(
    generator: Generator, servers: list[ManagedServer | str], idle_timeout: float, api_key: str | None = None
) -> AsyncIterator[tuple[aiohttp.ClientSession, list[Endpoint]]]:
    request_timeout = generator.timeout or idle_timeout * REQUEST_TIMEOUT_FACTOR
    has_proxy = any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ)
    authorization = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    async with aiohttp.ClientSession(
        # vLLM closes a connection that is idle for 5 s, and reusing one at that moment fails.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
        headers={"Content-Type": "application/json", **authorization},
        timeout=aiohttp.ClientTimeout(total=request_timeout, sock_connect=15),
        trust_env=has_proxy and bool(generator.base_url),
    ) as session:
        endpoints = [Endpoint(session, server, generator.timeout or idle_timeout) for server in servers]
        try:
            yield session, endpoints
        finally:
            checks = [endpoint.health_check for endpoint in endpoints if endpoint.health_check]
            for check in checks:
                check.cancel()
            await asyncio.gather(*checks, return_exceptions=True)


def _read_api_key(generator: Generator) -> str | None:
    if generator.api_key_env is None:
        return None
    api_key = os.environ.get(generator.api_key_env, "").strip()
    if not api_key or not api_key.isprintable():
        raise InputError(
            f"Generator {generator.name}: the environment variable {generator.api_key_env} contains no API "
            "key. Export it, or correct `api_key_env`."
        )
    return api_key
