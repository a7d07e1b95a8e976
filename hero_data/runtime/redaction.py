"""Removal of local paths and server addresses from the values that a result records."""

import re
from pathlib import Path

_LOCAL_PATH_PATTERN = re.compile(r"[/.~\\]|[A-Za-z]:[/\\]")
_URL_PATTERN = re.compile(r"\b[a-z][a-z0-9+]*://\S*[^\s.,:;)'\"`]")
_DIRECTORY_PATTERN = re.compile(r"(?<![^\s'\"`(\[=])/(?:[^/\n:]+/)+")
_ADDRESS_PATTERN = re.compile(r"(?:\b[a-z][\w.-]*|\b\d+(?:\.\d+){3}|\[[\da-f:]+\]):\d{2,5}\b")


def extract_file_name(location: str) -> str:
    """Return the last component of a path or URL, without a host or query."""
    path = re.sub(r"^[^/]*://[^/]*|[?#].*", "", location) if "://" in location else location
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def redact_location(location: str) -> str:
    """Return a Hub name or `hf://` URL unchanged, and the last component of any other path or URL."""
    if location.startswith("hf://"):
        return location
    is_path = _LOCAL_PATH_PATTERN.match(location) or Path(location).exists()
    return extract_file_name(location) if is_path or "://" in location else location


def redact_message(message: str) -> str:
    """Reduce each URL and absolute path in `message` to its last component, and mask each HOST:PORT."""
    message = _URL_PATTERN.sub(lambda match: extract_file_name(match[0]) or "<address>", message)
    return _ADDRESS_PATTERN.sub("<address>", _DIRECTORY_PATTERN.sub("", message))
