"""Removing private data from a server's messages, which a corpus publishes as the `detail` of rejects."""

import re

_ADDRESS = "|".join(
    [
        r"\b[a-zA-Z][a-zA-Z0-9+]*://\S+",
        r"\b[\w.+-]+@[\w.-]+",
        r"\b(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?",
        r"(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}\b(?:\]:\d+)?",
        r"\b[a-zA-Z][\w.-]*:\d{2,5}\b",
        r"\b(?:[a-z0-9-]+\.)+[a-z]{2,}\b(?:/\S*)?",
    ]
)
# A directory name may contain a space, so a path continues into each following word that has a separator.
_PATH = r"(?<![\w/])(?:~?/|\.{1,2}/|[A-Za-z]:[\\/]|\\\\)[^\s'\",]+(?: [^\s'\",\\/]+[\\/][^\s'\",]*)*"
_KEY = r"\bBearer \S+|\b(?:sk|pk|gsk|hf|org)[-_][\w*.-]{6,}|\b(?=[\w*-]*\d)[\w*-]{24,}"
_PRIVATE_DATA = re.compile(f"(?P<key>{_KEY})|(?P<path>{_PATH})|(?P<address>{_ADDRESS})")


def mask_private_data(message: str) -> str:
    """Replace each key, path and network or e-mail address in `message` with a placeholder."""
    return _PRIVATE_DATA.sub(lambda match: f"[{match.lastgroup}]", message)
