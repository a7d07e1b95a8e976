"""A job whose token limits are the lengths of the English originals, for a server that ignores EOS."""

from dataclasses import dataclass
from functools import cached_property

from hero_data.generation.excerpts import extract_prefix
from hero_data.generation.executor import Executor
from hero_data.generation.job import Job
from hero_data.generation.outcomes import Pending
from hero_data.generation.token_budget import TokenBudget

PIVOT_RATIO = 1.3


class ForcedLengthBudget(TokenBudget):
    def __init__(self, job):
        super().__init__(job.manifest, job.graph, job.generator)
        self.texts = job.texts

    def estimate_output_tokens(self, request):
        return 1

    def compute_max_tokens(self, request):
        article = self.texts[request.source_id]
        if request.task == "generated":
            return self.limit_to_window(request, self.count_tokens(article))
        if request.task == "humanized":
            return self.count_tokens(extract_prefix(article, self._manifest.window_tokens))
        return round(
            self.count_tokens(request.original) * (PIVOT_RATIO if request.mode == "translate" else 1)
        )


class ForcedLengthExecutor(Executor):
    def _get_reference_texts(self, task):
        """Passages wait as usual, but are not trimmed to a text that only unwrapping has shortened."""
        texts = super()._get_reference_texts(task)
        return texts if isinstance(texts, Pending) else []


@dataclass(frozen=True, kw_only=True)
class ForcedLengthJob(Job):
    """A subclass, since a patch would not reach the worker processes."""

    texts: dict[str, str]  # by source_id

    @cached_property
    def token_budget(self):
        return ForcedLengthBudget(self)

    def create_executor(self, excerpts, responses):
        executor = super().create_executor(excerpts, responses)
        return ForcedLengthExecutor(excerpts, self.graph, executor.lookup, executor.attacks_human)
