"""The file descriptor limit. Each request needs a socket; the default is 1,024 on Linux and 256 on macOS."""

import logging
import resource

log = logging.getLogger(__name__)
# A request has one active socket, and may leave an idle one to another server.
FILES_PER_REQUEST, RESERVED_FILE_COUNT = 2, 128


def raise_open_file_limit(concurrency: int) -> int:
    """Raise the soft limit to fit `concurrency` requests, and return the concurrency that it allows."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    required_limit = concurrency * FILES_PER_REQUEST + RESERVED_FILE_COUNT
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, min(required_limit, hard_limit)), hard_limit))
    if required_limit <= hard_limit:
        return concurrency
    max_concurrency = max(1, (hard_limit - RESERVED_FILE_COUNT) // FILES_PER_REQUEST)
    log.warning(f"Reducing concurrency={concurrency} to {max_concurrency}: `ulimit -Hn` < {required_limit}")
    return max_concurrency
