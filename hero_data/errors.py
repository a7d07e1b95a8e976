"""Errors that a user can act on. Commands print them as one message, without a traceback."""

import sys


class HeroError(Exception):
    """The operation failed."""

    exit_status = 1


class InputError(HeroError):
    """A file, setting or argument is invalid. The message names the location, the cause and the fix."""

    exit_status = 2


class CorruptFileError(InputError):
    """A file that hero-data wrote cannot be parsed."""


class Incomplete(HeroError):
    """The build stopped early. Its responses are cached, and the next run completes it."""

    def __str__(self) -> str:
        return (
            f"The build is incomplete: {super().__str__()}\n"
            "Every response so far is cached; run the same command again to finish."
        )


def get_storage_error_types() -> tuple[type[Exception], ...]:
    """s3fs does not wrap botocore's errors for missing credentials or a lost connection."""
    botocore = sys.modules.get("botocore.exceptions")
    return (OSError, botocore.BotoCoreError) if botocore else (OSError,)
