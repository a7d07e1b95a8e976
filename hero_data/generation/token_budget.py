"""Sizes of prompts, responses and the context, in the generator's tokens."""

from functools import cached_property, lru_cache, partial

from hero_data.engine.tokenizer import count_model_tokens, count_template_tokens
from hero_data.generation.request import Request
from hero_data.manifest.generator import Generator
from hero_data.manifest.schema import Manifest
from hero_data.manifest.task_graph import TaskGraph
from hero_data.sources.article_store import MaxArticleSize
from hero_data.text.language import CORPUS_LANGUAGE, LANGUAGE_SAMPLES
from hero_data.text.tokens import count_tokens

# A response may be twice as long as expected, and have a preamble.
MAX_LENGTH_RATIO, PREAMBLE_TOKENS = 2, 64
# Added to `window_tokens` for the text that is dropped: a preamble, a title and the first sentence.
# In `benchmarks.passages margin`, 48 costs within 1% of the cheapest margin, with half as many short rows.
WINDOW_MARGIN = 48
TOKENS_PER_SENTENCE = 24
MIN_CONTEXT_MARGIN = 1024
# For a language without a sample: the assumed token ratio to English, and a factor for its token limit.
UNKNOWN_LANGUAGE_RATIO, UNKNOWN_LANGUAGE_FACTOR = 2, 3
_ENGLISH_SAMPLE = LANGUAGE_SAMPLES[CORPUS_LANGUAGE]


class TokenBudget:
    """The tokenizer is loaded on first use."""

    def __init__(self, manifest: Manifest, graph: TaskGraph, generator: Generator) -> None:
        self._manifest, self._graph, self._generator = manifest, graph, generator
        self.count_tokens = lru_cache(maxsize=1024)(partial(count_model_tokens, generator))

    def estimate_output_tokens(self, request: Request) -> int:
        token_count = self.count_tokens(request.original)
        if request.mode == "generate":
            # Bounded, because a table or a list counts as hundreds of short sentences.
            requested = min(request.sentence_count * TOKENS_PER_SENTENCE, self._manifest.max_article_tokens)
            token_count = max(token_count, requested)
        return self.limit_to_window(request, round(token_count * self._language_ratios[request.language]))

    def compute_max_tokens(self, request: Request) -> int:
        token_count = MAX_LENGTH_RATIO * self.estimate_output_tokens(request) + PREAMBLE_TOKENS
        if request.language not in LANGUAGE_SAMPLES:
            token_count *= UNKNOWN_LANGUAGE_FACTOR
        return self.limit_to_window(request, token_count) + self._generator.reasoning_tokens

    def count_prompt_tokens(self, request: Request) -> int:
        """Count the parts separately, because `count_tokens` caches the input that several prompts have."""
        parts = [request.input_text] if request.input_text in request.prompt else []
        parts += [request.prompt.replace(request.input_text, "", 1), *filter(None, [request.system])]
        return sum(map(self.count_tokens, parts)) + self._template_tokens

    def compute_context_tokens(self, max_size: MaxArticleSize) -> int:
        """Return a context size that fits the longest response of a first step, and the response to it."""
        manifest = self._manifest
        article_tokens = max(max_size.tokens, max_size.sentences * TOKENS_PER_SENTENCE)
        article_tokens = min(article_tokens, manifest.max_article_tokens)
        article_tokens = min(article_tokens, 2 * (manifest.window_tokens or article_tokens))
        passage_tokens = min(article_tokens, 2 * (manifest.passage_tokens or article_tokens))
        token_count, instruction_tokens = float(article_tokens * (1 + MAX_LENGTH_RATIO)), 0
        for task in self._graph.tasks.values():
            input_tokens = passage_tokens if task.scope == "passages" else article_tokens
            for step in task.steps:
                factor = 1 if step.language in LANGUAGE_SAMPLES else UNKNOWN_LANGUAGE_FACTOR
                token_count = max(
                    token_count, input_tokens * (1 + factor * self._language_ratios[step.language])
                )
                instruction = max(step.prompt, key=len) + (step.system or "")
                instruction_tokens = max(instruction_tokens, self.count_tokens(instruction))
        margin = max(MIN_CONTEXT_MARGIN, 2 * instruction_tokens) + self._generator.reasoning_tokens
        return round(token_count * MAX_LENGTH_RATIO * self._tokenizer_ratio) + margin

    def limit_to_window(self, request: Request, token_count: int) -> int:
        if request.window_tokens is None:
            return token_count
        return min(token_count, round((request.window_tokens + WINDOW_MARGIN) * self._tokenizer_ratio))

    @cached_property
    def _template_tokens(self) -> int:
        return count_template_tokens(self._generator)

    @cached_property
    def _language_ratios(self) -> dict[str, float]:
        """The token count of a text in each language, relative to English."""
        codes = {step.language for task in self._graph.tasks.values() for step in task.steps}
        english_count = self.count_tokens(_ENGLISH_SAMPLE)
        return {
            code: self.count_tokens(LANGUAGE_SAMPLES[code]) / english_count
            if code in LANGUAGE_SAMPLES
            else UNKNOWN_LANGUAGE_RATIO
            for code in codes
        }

    @cached_property
    def _tokenizer_ratio(self) -> float:
        """Generator tokens per manifest token, plus 10% for names and numbers, which the sample lacks."""
        return 1.1 * self.count_tokens(_ENGLISH_SAMPLE) / count_tokens(_ENGLISH_SAMPLE)
