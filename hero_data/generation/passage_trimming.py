"""With a window, omits the parts of a text's passages that post-processing would remove from its row.

Those are the first sentence, and the sentences beyond the length of the article's shortest text. A passage
whose full text has a cached response is never trimmed, since that would send it again.
"""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import lru_cache

from hero_data.corpus.schema import is_partial_extent
from hero_data.generation.chain import Chain
from hero_data.generation.excerpts import Excerpts, Selection
from hero_data.generation.outcomes import OutputSpec
from hero_data.manifest.schema import Manifest
from hero_data.manifest.task_graph import TaskGraph
from hero_data.manifest.tasks import Task
from hero_data.text.cleaning import clean_unwrapped_text
from hero_data.text.length_matching import OUTLIER_RATIO
from hero_data.text.normalization import normalize_text
from hero_data.text.sentences import drop_first_sentence, iter_sentences
from hero_data.text.tokens import count_tokens


def is_trimmable(output: OutputSpec, task: Task, manifest: Manifest) -> bool:
    has_passages = task.scope == "passages" and manifest.passage_tokens
    return bool(has_passages and manifest.window_tokens) and not is_partial_extent(output.extent)


def list_length_references(
    outputs: Iterable[OutputSpec], graph: TaskGraph, excerpts: Excerpts
) -> list[OutputSpec]:
    """Return those of `outputs` that need no passage, and that length matching truncates the others to."""
    manifest, split = excerpts.manifest, excerpts.article.split
    # With several jobs, the common length depends on the texts of all of them.
    job_count = sum(split in generator.splits for generator, _ in manifest.generator_configs)
    if not manifest.match_lengths or job_count > 1:
        return []
    return [
        output
        for output in outputs
        if output.label in graph.labels
        and not (output.attack or is_partial_extent(output.extent))
        and all(task.scope != "passages" for task in graph.lineages[output.label])
    ]


def trim_passages(
    selection: Selection, chains: list[Chain], reference_texts: Iterable[str], cached_keys: Container[str]
) -> tuple[Selection, list[Chain]]:
    """Return the part of `selection` that is needed, and its chains. `chains` covers all of `selection`."""
    first_chain = chains[0]
    first_sentence = next(iter_sentences(selection.text, refined=True)).strip()
    # Unwrapping removes a title from the start of an article, and cleaning then drops the next sentence.
    if not first_chain.task.parent and not first_chain.excerpts.human_text.startswith(first_sentence):
        return selection, chains
    token_counts = (count_tokens(drop_first_sentence(text)) for text in reference_texts)
    outlier_count = OUTLIER_RATIO * count_tokens(selection.text)  # A shorter text may be rejected instead.
    token_count = min((count for count in token_counts if count >= outlier_count), default=None)
    before, trimmed_chains = "", _trim_end(chains, token_count, cached_keys) if token_count else chains
    if not _is_cached(first_chain, cached_keys):
        before, trimmed_chains = _omit_first_sentence(trimmed_chains)
    if trimmed_chains == chains:
        return selection, chains
    return Selection(" ".join(chain.selection.text for chain in trimmed_chains), before), trimmed_chains


def _is_cached(chain: Chain, cached_keys: Container[str]) -> bool:
    return chain.create_request(0, chain.input_text, 0).key in cached_keys


def _trim_end(chains: list[Chain], token_count: int, cached_keys: Container[str]) -> list[Chain]:
    """Return `chains`, up to the sentence that completes `token_count` tokens after the first sentence."""
    for index, chain in enumerate(chains):
        text = chain.selection.text
        end = 0 if index else len(text) - len(drop_first_sentence(text))
        for sentence in iter_sentences(text[end:], refined=True):
            end, token_count = end + len(sentence), token_count - count_tokens(sentence)
            if token_count > 0:
                continue
            if cached_indices := [i for i in range(index, len(chains)) if _is_cached(chains[i], cached_keys)]:
                return chains[: cached_indices[-1] + 1]
            return [*chains[:index], replace(chain, selection=Selection(text[:end].rstrip()))]
    return chains


def _omit_first_sentence(chains: list[Chain]) -> tuple[str, list[Chain]]:
    """Return the first sentence, and `chains` without it. It is empty if it cannot be omitted."""
    first_chain, *other_chains = chains
    text = first_chain.selection.text
    sentence = _find_dropped_sentence(" ".join(chain.selection.text for chain in chains[:2]))
    if not sentence or len(sentence.rstrip()) > len(text):
        return "", chains
    if remainder := text[len(sentence) :]:
        return sentence, [replace(first_chain, selection=Selection(remainder, sentence)), *other_chains]
    return sentence, other_chains


@lru_cache(maxsize=256)  # Every pivot language has the same passages.
def _find_dropped_sentence(text: str) -> str:
    """Return an empty string if normalization, which precedes the removal, moves the sentence's end."""
    remainder = drop_first_sentence(text)
    is_same = remainder and clean_unwrapped_text(text) == normalize_text(remainder)
    return text.removesuffix(remainder) if is_same else ""
