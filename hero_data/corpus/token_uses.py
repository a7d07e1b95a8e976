"""The uses of a generator's output tokens, as corpus.json records them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

RETAINED_USES = {
    "rows": "In the text of a row",
    "intermediate": "Pivot texts and other inputs, as far as a row's text was written from them",
}
LOST_USES = {
    "retries": "Attempts that failed a gate, before one that passed",
    "rejects": "All attempts at a text that was rejected",
    "reasoning": "Reasoning that the server returned separately",
    "wrappers": "Preambles, titles, closing remarks and other text that was trimmed from a response",
    "first_sentence": "The first sentence, which every class loses",
    "margin": "Text beyond the window",
    "length_matching": "Text beyond the common length of an article's classes",
}
TOKEN_USES = RETAINED_USES | LOST_USES


def sum_token_uses(metadata: Mapping[str, Any]) -> Counter[str]:
    """Return the output tokens of all generators by use. It is empty for a corpus that records none."""
    usages = metadata.get("generators", {}).values()
    return sum((Counter(usage.get("output_tokens_by_use", {})) for usage in usages), Counter[str]())
