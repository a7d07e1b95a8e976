"""The command that serves a detector over HTTP."""

import signal
import sys
from typing import Annotated

from typer import Option

from hero_data.cli.options import Device, Flag, Fpr, HumanLabel, Model, Threshold
from hero_data.detection.service import DEFAULT_PORT
from hero_data.runtime.process import LOOPBACK


def run_serve_detector_command(
    model: Model,
    host: Annotated[str, Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, Option(min=0, max=65535, help="The port. 0 selects a free one.")] = DEFAULT_PORT,
    allowed_host: Annotated[
        list[str] | None, Option(help="A domain name by which clients reach the service.")
    ] = None,
    fpr: Fpr = 0.05,
    flag: Flag = None,
    threshold: Threshold = None,
    human_label: HumanLabel = None,
    device: Device = None,
) -> None:
    """Serve a detector over HTTP, with a page that checks a pasted text or a file."""
    from hero_data.detection.service.server import serve_detector

    # uvicorn raises the signal again after a graceful shutdown, which is this command's normal end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    serve_detector(
        model,
        host=host,
        port=port,
        allowed_hosts=allowed_host or [],
        fpr=fpr,
        flag=flag or [],
        threshold=threshold,
        human_label=human_label,
        device=device,
    )
