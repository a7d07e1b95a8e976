import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.generation.gates import GATES, Candidate, align_candidate
from hero_data.manifest.gates import Gates
from hero_data.text.alignment import align_texts
from hero_data.text.homoglyphs import detector_input
from hero_data.text.length_matching import match_lengths
from hero_data.text.normalization import normalize_text
from hero_data.text.passages import split_passages
from hero_data.text.sentences import (
    drop_first_sentence,
    drop_unfinished_sentence,
    split_sentences,
    truncate_to_tokens,
)
from hero_data.text.similarity import compute_bleu
from hero_data.text.tokens import count_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response
from tests.text.harbour import REFERENCE, REWRITE, UNRELATED

SEGMENTS = [
    *" \n\r.,!:\"'`*_#[]()<>|-—–«»“”…´½²™。：aA1а😀\u0301\u200b\xa0\x1c\ud800\udfff",
    *["\n\n", "**", "It fell. ", "Mr. ", "U.S. ", "Here is the translation:", "Sure! ", "Note: ", "I can't "],
    *["<think>", "</think>", "<|im_end|>", "&#55296;", "&#10;", "Title Case", "I hope this helps"],
]
texts = st.lists(st.sampled_from(SEGMENTS) | st.characters(exclude_categories=[]), max_size=30).map("".join)
deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=120)

sentence_lists = st.lists(st.sampled_from(REWRITE + UNRELATED + ["Sure!", "\n\n", "No."]), max_size=10)
WRAPPERS = ["", "Sure!", "Here is the translation:", "Note: I kept it.", "I hope this helps!", "---", "</s>"]
wrapper_lists = st.lists(st.sampled_from(WRAPPERS), max_size=3)


def embed_lengths(segments):
    return np.array([[len(segment) % 3, len(segment) % 5 - 2] for segment in segments], float)


def run_cleaning(response, input_text):
    text = unwrap_response(
        response, prompt=f"Translate: {input_text}", input_text=input_text, title=input_text[:20]
    )
    for task in ("generate", "edit", "translate_back"):
        candidate = align_candidate(
            Candidate(task, text, "stop", "en", input_text, input_text), embed_lengths
        )
        for gate in GATES.values():
            gate(candidate, Gates())
    cleaned = drop_first_sentence(normalize_text(drop_unfinished_sentence(text) or text))
    return [detector_input(text) for text in match_lengths([cleaned, normalize_text(input_text)])]


@deterministic
@given(texts)
def test_normalize_text_is_idempotent(text):
    assert normalize_text(normalize_text(text)) == normalize_text(text)


@deterministic
@given(texts, st.integers(1, 12))
def test_sentences_and_passages_concatenate_to_input(text, token_count):
    assert "".join(split_sentences(text)) == text
    assert "".join(passages := split_passages(text, token_count)) == text
    assert sum(map(count_tokens, passages)) == count_tokens(text)
    assert text.startswith(truncate_to_tokens(text, token_count))


@deterministic
@given(texts, texts)
def test_cleaning_returns_encodable_text_for_any_input(response, input_text):
    "".join(run_cleaning(response, input_text)).encode()
    unwrap_response(response).encode()
    assert 0 <= compute_bleu(response, input_text) <= 100


@deterministic
@given(texts, texts)
def test_unwrap_response_invents_no_text(response, input_text):
    remaining = iter(response)
    text = unwrap_response(response, input_text=input_text)
    assert all(char in remaining for char in text if char.isalnum())


@deterministic
@given(wrapper_lists, sentence_lists, wrapper_lists)
def test_unwrap_response_is_idempotent(preambles, sentences, postambles):
    response = "\n\n".join([*preambles, " ".join([REWRITE[0], *sentences]), *postambles])
    text = unwrap_response(response, input_text=REFERENCE[0])
    assert unwrap_response(text, input_text=REFERENCE[0]) == text


@deterministic
@given(sentence_lists.map(" ".join) | texts, st.integers(0, 6), st.booleans())
def test_align_texts_is_idempotent_and_returns_substring(tiny_embedder, text, sentence_count, is_prefix):
    reference = " ".join(REFERENCE[:sentence_count])
    alignment = align_texts(text, reference, tiny_embedder, is_prefix=is_prefix)
    assert alignment.text in text
    assert 0 <= alignment.invented_fraction <= 1 and 0 <= alignment.missing_fraction <= 1
    assert align_texts(alignment.text, reference, tiny_embedder, is_prefix=is_prefix).text == alignment.text


@pytest.mark.parametrize(
    "segment",
    [
        "A. ",
        "No. ",
        "1,",
        "ten ",
        "</s>",
        *" \n.*_[(\"'-a«`",
        "*a ",
        "[a](",
        "a. ",
        "Here is ",
        "Note:\n",
        "<|",
        "а ",
    ],
)
def test_cleaning_avoids_backtracking_on_repeated_segment(segment):
    text = f"It fell{segment * (20_000 // len(segment))}x"
    run_cleaning("Dr. Roe left the U.S. The end.", "Load the libraries.")
    start = time.process_time()
    run_cleaning(text, text[1:])
    # Linear work takes a small fraction of this bound, and quadratic work far more.
    assert time.process_time() - start < 3
