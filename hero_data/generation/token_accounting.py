"""Attributes each output token of an article to a row's `text`, or to the cause of its absence from one.

A server reports one count for a response, so its parts get that count in proportion to their words.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise

from hero_data.corpus.schema import Row, get_row_spans, is_partial_extent
from hero_data.generation.executor import Executor
from hero_data.generation.outcomes import HUMAN_OUTPUT, Document, OutputSpec
from hero_data.generation.response_cache import Response
from hero_data.labels import HUMAN
from hero_data.manifest.schema import Manifest
from hero_data.text.sentences import drop_first_sentence, drop_unfinished_sentence, truncate_to_tokens

MAX_SENTENCE_LENGTH = 1000  # in characters


def attribute_output_tokens(
    executor: Executor, responses: Iterable[Response], rows: Mapping[OutputSpec, Row]
) -> Counter[str]:
    """Return the output tokens of `responses` by use. `rows` are the final rows of `executor`."""
    # Outputs with the same prompt have one response, which the first of them takes.
    remaining, counts = {response.key: response for response in responses}, Counter[str]()

    def take_responses(keys: Iterable[str]) -> list[Response]:
        return [remaining.pop(key) for key in keys if key in remaining]

    documents = {
        output: outcome
        for output in executor.outputs
        if isinstance(outcome := executor.outcomes[output], Document) and output != HUMAN_OUTPUT
    }
    for output, document in documents.items():
        if output in rows:
            final, intermediate = map(take_responses, (document.keys.final, document.keys.intermediate))
            word_counts = _count_words_by_use(document, rows[output], executor.excerpts.manifest)
            counts += _attribute_row_tokens(final, intermediate, word_counts)
    for output, document in documents.items():
        if output.label not in executor.graph.labels and not output.attack:
            keys = document.keys.final + document.keys.intermediate
            counts["intermediate"] += _sum_tokens(take_responses(keys))
        elif output not in rows:
            continue
        counts["retries"] += _sum_tokens(take_responses(document.keys.failed))
    counts["rejects"] += _sum_tokens(remaining.values())
    return counts


def _attribute_row_tokens(
    final: list[Response], intermediate: list[Response], word_counts: Counter[str]
) -> Counter[str]:
    """An intermediate text is lost in the same proportions as the text that was written from it."""
    unfinished_count = sum(_count_unfinished_words(item.text) for item in final if item.finish == "length")
    removed_count = max(0, sum(len(item.text.split()) for item in final) - word_counts.total())
    unfinished_count = min(unfinished_count, removed_count)
    removed_counts = Counter(margin=unfinished_count, wrappers=removed_count - unfinished_count)
    counts = _divide_tokens(intermediate, word_counts)
    counts["intermediate"] = counts.pop("rows", 0)
    return counts + _divide_tokens(final, word_counts + removed_counts)


def _count_words_by_use(document: Document, row: Row, manifest: Manifest) -> Counter[str]:
    """Return how many of the model's words in `document` each post-processing step removed, and the rest."""
    text = document.text
    # An attack rewrites the human segments too.
    ends = accumulate((len(segment) for segment, _ in document.segments), initial=0)
    ranges = [
        pair
        for pair, (_, label) in zip(pairwise(ends), document.segments, strict=True)
        if label != HUMAN or row.attack
    ]

    def count_words(start: int, end: int) -> int:
        return sum(len(text[max(start, first) : min(end, last)].split()) for first, last in ranges)

    remainder = drop_first_sentence(text)
    start = len(text) - len(remainder)
    # The words that each enabled step receives.
    input_counts = {"first_sentence": count_words(0, len(text))}
    if manifest.window_tokens and not is_partial_extent(row.extent):
        input_counts["margin"] = count_words(start, len(text))
        remainder = truncate_to_tokens(remainder, manifest.window_tokens, refined=True)
    if manifest.match_lengths and not is_partial_extent(row.extent):
        input_counts["length_matching"] = count_words(start, start + len(remainder))
    spans = [span for span in get_row_spans(row) if span.label != HUMAN or row.attack]
    input_counts["rows"] = sum(len(row.text[span.start : span.end].split()) for span in spans)
    # Normalization can add a word, by splitting one.
    bounds = [*accumulate(input_counts.values(), min), 0]
    return Counter({use: a - b for use, (a, b) in zip(input_counts, pairwise(bounds), strict=True)})


def _count_unfinished_words(text: str) -> int:
    ending = text[-MAX_SENTENCE_LENGTH:]
    return len(ending.split()) - len(drop_unfinished_sentence(ending).split())


def _divide_tokens(responses: list[Response], weights: Counter[str]) -> Counter[str]:
    """Return integers that sum to the output tokens of `responses`."""
    reasoning_count = sum(min(item.reasoning_tokens, item.output_tokens) for item in responses)
    token_count, total_weight = _sum_tokens(responses) - reasoning_count, weights.total()
    bounds = (token_count * weight // total_weight for weight in accumulate(weights.values(), initial=0))
    counts = {use: end - start for use, (start, end) in zip(weights, pairwise(bounds), strict=True)}
    return Counter(counts | {"reasoning": reasoning_count})


def _sum_tokens(responses: Iterable[Response]) -> int:
    return sum(response.output_tokens for response in responses)
