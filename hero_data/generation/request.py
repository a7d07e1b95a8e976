"""One request to a generator."""

from dataclasses import dataclass
from functools import cached_property

from hero_data.generation.gates import Mode
from hero_data.manifest.sampling import Sampling
from hero_data.runtime.storage import compute_digest
from hero_data.text.language import CORPUS_LANGUAGE

DEFAULT_SAMPLING = Sampling()


@dataclass(frozen=True)
class Request:
    task: str
    mode: Mode
    source_id: str
    prompt: str
    input_text: str  # the value of {text}
    original: str  # the English text that the response should match in length
    language: str = CORPUS_LANGUAGE
    system: str | None = None
    sampling: Sampling = DEFAULT_SAMPLING  # overrides the generator's
    sentence_count: int = 0  # the value of {sentences}
    window_tokens: int | None = None  # the response may be truncated after this many tokens
    passage_index: int = 0
    attempt: int = 0
    priority: float = 0

    @cached_property
    def key(self) -> str:
        """The cache key. The model and the generator's sampling are in the cache directory's name."""
        options = {"system": self.system, "sampling": self.sampling.model_dump(exclude_none=True)}
        # Omitted unless set, so that the keys of format 1 remain valid.
        extra_parts = [options] if any(options.values()) else []
        return compute_digest(self.prompt, self.source_id, self.passage_index, self.attempt, *extra_parts)
