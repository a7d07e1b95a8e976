"""The pipeline's tokenizer, which is independent of the generator and needs no download."""

import re
from functools import lru_cache

# A token is up to 9 Latin letters, 4 digits or 3 letters of another alphabet, or any one other character.
_TOKEN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]{1,9}|[0-9]{1,4}|[\u0370-\u06ff]{1,3}|\S")


def split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


@lru_cache(maxsize=256)  # Several gates measure the same response and its original.
def count_tokens(text: str) -> int:
    """Approximate DistilBERT's WordPiece count on English. Additive over segments split at whitespace."""
    return len(split_tokens(text))
