"""A detector over HTTP, with one page for the browser."""

DEFAULT_PORT = 8400
