"""Serving a detector with uvicorn."""

import logging
import socket
from collections.abc import Sequence
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Any

from hero_data.detection.predictor import load_detector
from hero_data.detection.service import DEFAULT_PORT
from hero_data.errors import InputError
from hero_data.runtime.process import LOOPBACK
from hero_data.runtime.storage import Location

log = logging.getLogger(__name__)
SHUTDOWN_TIMEOUT = 10  # seconds for pending requests to finish
REQUIRED_MODULES = ("fastapi", "torch", "uvicorn")


def serve_detector(
    model: Location,
    *,
    host: str = LOOPBACK,
    port: int = DEFAULT_PORT,
    allowed_hosts: Sequence[str] = (),
    **options: Any,
) -> None:
    """Serve `model` until SIGINT or SIGTERM. `options` are those of `load_detector`."""
    if missing_modules := [name for name in REQUIRED_MODULES if find_spec(name) is None]:
        raise InputError(f"serve-detector requires {missing_modules[0]}. Install hero-data's `web` extra.")
    import uvicorn

    from hero_data.detection.service.app import create_app

    # Bind first, so that a port in use is reported before the model loads.
    with _open_listener(host, port) as listener:
        app = create_app(load_detector(model, **options), [host, *allowed_hosts])
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            log.warning("Other machines can reach %s, and the service has no authentication or TLS.", address)
        log.info("Serving at http://%s:%d/ (Ctrl+C to stop)", f"[{host}]" if ":" in host else host, port)
        # The access log would record file names.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=SHUTDOWN_TIMEOUT
        )
        uvicorn.Server(config).run([listener])


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Change --host or --port.") from error
    # asyncio sets this only on its own listeners. Without it, each response waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
