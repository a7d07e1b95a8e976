"""Runs the flows on this machine, on a managed Prefect server unless the user has configured one."""

import logging
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from hero_data.errors import HeroError, InputError
from hero_data.pipeline.build import BuildResult
from hero_data.pipeline.rerun import find_current_build
from hero_data.runtime.process import LOOPBACK, ManagedProcess, exit_interrupted, find_free_port
from hero_data.runtime.storage import lock_file

log = logging.getLogger(__name__)
START_TIMEOUT = 180
CONFIG_FILE = Path("prefect.toml")
# Identifies a file that any release of `serve` wrote, so it cannot change.
CONFIG_HEADER = (
    "# `hero-data serve` keeps this file while it runs, so that `prefect` here finds its server.\n"
)
# The only settings of the user that a managed server inherits: access control, and a writable UI directory.
INHERITED_SETTING_PREFIXES = (
    "PREFECT_SERVER_API_AUTH_",
    "PREFECT_SERVER_API_CORS_",
    "PREFECT_SERVER_API_CSRF_",
    "PREFECT_SERVER_UI_STATIC_",
)


def build_with_prefect(
    manifest: str, out: str, limit: int | None, ray: str | None, overwrite: bool, max_tokens: int | None
) -> BuildResult:
    # The command reports a failure in one message, and Prefect would add two tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        url = PREFECT_API_URL.value()
        # A killed `serve` leaves a stale configuration file.
        if not url or (url in _read_managed_config() and not _is_listening(urlsplit(url).port)):
            # Starting the server takes several times as long as a rerun with nothing to do.
            if result := find_current_build(manifest, out, limit, overwrite):
                return result
            stack.enter_context(_run_server(find_free_port(), "--no-ui", "--no-scheduler", "--no-late-runs"))
        _check_server_health()
        from hero_data.flows.build import build_corpus
        from hero_data.flows.supervision import RunCancelled

        try:
            return build_corpus(manifest, out, limit, ray, overwrite, max_tokens)
        except RunCancelled:
            exit_interrupted()


def serve_deployments(port: int) -> None:
    if _is_listening(port):
        raise InputError(f"Port {port} is in use. Stop the process that listens on it, or change --port.")
    with _lock_deployments(), _run_server(port, "--ui"), _write_config_file(PREFECT_API_URL.value()):
        from prefect import serve
        from prefect.types.entrypoint import EntrypointType

        from hero_data.flows.build import build_corpus
        from hero_data.flows.detector import evaluate_detector, train_detector

        deployments = [
            flow.to_deployment(flow.name, entrypoint_type=EntrypointType.MODULE_PATH)
            for flow in (build_corpus, train_detector, evaluate_detector)
        ]
        log.info("The Prefect UI is at http://%s:%d", LOOPBACK, port)
        # Prefect's runner cancels its runs on SIGTERM, but lets them crash on SIGINT.
        signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
        # One run at a time, because each uses all GPUs. Frequent polling makes cancellation fast.
        serve(*deployments, limit=1, query_seconds=2)


def _create_server_directory() -> Path:
    """Return the PREFECT_HOME of managed servers, which holds their database."""
    directory = get_current_settings().home.absolute() / "hero-data"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def _lock_deployments() -> AbstractContextManager[None]:
    """A second `serve` on the same database would take this one's runs into another working directory."""
    directory = _create_server_directory()
    message = f"Another `hero-data serve` is using {directory}. Stop it, or set a different PREFECT_HOME."
    return lock_file(directory / "serve.lock", InputError(message))


def _create_server_environment(directory: Path, url: str) -> dict[str, str]:
    """Omit the user's Prefect settings, which may name the database or message broker of another server."""
    settings = get_current_settings().server.to_environment_variables(exclude_unset=True)
    return {
        **{name: value for name, value in os.environ.items() if not name.upper().startswith("PREFECT_")},
        **{name: value for name, value in settings.items() if name.startswith(INHERITED_SETTING_PREFIXES)},
        "PREFECT_HOME": str(directory),
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    }


@contextmanager
def _run_server(port: int, *flags: str) -> Iterator[None]:
    """Replaces Prefect's temporary server, which outlives a `kill -9` and times out on a slow first start."""
    url = f"http://{LOOPBACK}:{port}/api"
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", LOOPBACK, "--port", str(port)]
    log.info("Starting Prefect")
    directory = _create_server_directory()
    environment = _create_server_environment(directory, url)
    with tempfile.TemporaryDirectory(prefix="hero-data-") as log_directory, ExitStack() as stack:
        with FileLock(directory / "start.lock"):  # Concurrent migrations of one database fail.
            # Prefect also reads .env, prefect.toml and pyproject.toml in the working directory.
            log_path = Path(log_directory, "prefect.log")
            server = ManagedProcess([*command, *flags], environment, log_path, working_directory=directory)
            stack.callback(server.stop)
            import_module("hero_data.flows.build")  # This takes seconds, so it overlaps the server's startup.
            deadline = time.monotonic() + START_TIMEOUT
            while not _is_listening(port):
                if not server.is_running or time.monotonic() > deadline:
                    raise HeroError(f"Prefect did not start:\n{server.read_log_errors()}\nTry --no-prefect.")
                time.sleep(0.1)
        # In the subprocess of a run, the environment takes precedence over temporary settings.
        os.environ["PREFECT_API_URL"] = url
        stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        stack.callback(_flush_logs_and_events)
        yield


@contextmanager
def _write_config_file(url: str) -> Iterator[None]:
    """Without the file, `prefect deployment run --watch` starts another server and polls it indefinitely."""
    with ExitStack() as stack:
        if os.access(".", os.W_OK) and (_read_managed_config() or not CONFIG_FILE.exists()):
            CONFIG_FILE.write_text(f'{CONFIG_HEADER}api.url = "{url}"\n')
            stack.callback(CONFIG_FILE.unlink, missing_ok=True)
        yield


def _read_managed_config() -> str:
    """Return the content of `CONFIG_FILE` if `serve` wrote it, else an empty string."""
    content = CONFIG_FILE.read_text() if CONFIG_FILE.is_file() else ""
    return content if content.startswith(CONFIG_HEADER) else ""


def _is_listening(port: int | None) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex((LOOPBACK, port)) == 0


def _check_server_health() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise HeroError(
                f"The Prefect server at {client.api_url} is not responding ({error}). Start it, unset "
                "PREFECT_API_URL, or use --no-prefect."
            )


def _flush_logs_and_events() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=2)
    EventsWorker.drain_all(timeout=2)
