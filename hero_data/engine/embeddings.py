"""Static sentence embeddings in Model2Vec's format: a sentence's vector is the sum of its tokens' vectors.

They need neither torch nor an inference runtime, and do not depend on the other sentences of a batch.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from hero_data.errors import InputError
from hero_data.manifest.gates import DEFAULT_EMBEDDING_MODEL, EMBEDDING_MODEL_VARIABLE
from hero_data.runtime.hub import fetch_file

# The thresholds of the alignment are tuned for these weights.
_PINNED_REVISIONS = {DEFAULT_EMBEDDING_MODEL: "bf8b056651a2c21b8d2565580b8569da283cab23"}
_MAX_COMPONENT = 2047


def embed_sentences(model: str, sentences: Sequence[str]) -> NDArray[np.float64]:
    """Return a vector of integers for each sentence. Load `model` on first use."""
    tokenizer, table = load_embedding_model(model)
    # The tokenizer rejects lone surrogates.
    texts = (sentence.encode(errors="ignore").decode() for sentence in sentences)
    encodings = (tokenizer.encode(text, add_special_tokens=False) for text in texts)
    return np.array([table[encoding.ids].sum(axis=0, dtype=np.int64) for encoding in encodings], np.float64)


@cache
def load_embedding_model(model: str) -> tuple[Tokenizer, NDArray[np.int16]]:
    """Return the tokenizer and the token vectors. Raise `InputError` if `model` is unavailable or invalid."""
    tokenizer_path = _fetch_model_file(model, "tokenizer.json")
    weights_path = _fetch_model_file(model, "model.safetensors")
    try:
        tokenizer, weights = Tokenizer.from_file(str(tokenizer_path)), load_file(weights_path)
    except Exception as error:  # `tokenizers` raises the base class.
        raise _create_model_error(model, f"cannot parse its files ({error})") from error
    if weights.keys() != {"embeddings"} or len(weights["embeddings"]) != tokenizer.get_vocab_size():
        raise _create_model_error(model, "expected one tensor, `embeddings`, with a row for each token")
    tokenizer.no_truncation()
    tokenizer.no_padding()
    table = weights["embeddings"].astype(np.float32)
    return tokenizer, np.rint(table * (_MAX_COMPONENT / np.abs(table).max())).astype(np.int16)


def resolve_revision(model: str) -> str | None:
    """Return the commit that `load_embedding_model` loads from the Hub, or None for a local `model`."""
    if Path(model).is_absolute():
        return None
    # The Hub's cache names each snapshot by its commit.
    return _PINNED_REVISIONS.get(model) or _fetch_model_file(model, "tokenizer.json").parent.name


def _fetch_model_file(model: str, name: str) -> Path:
    try:
        path = fetch_file(model, name, _PINNED_REVISIONS.get(model))
    except InputError as error:
        raise _create_model_error(model, f"{name} is unavailable") from error
    if path is None:
        raise _create_model_error(model, f"{name} is unavailable")
    return path


def _create_model_error(model: str, cause: str) -> InputError:
    return InputError(
        f"{model}: cannot load the embedding model of the gates: {cause}. Check the name and the network. "
        f"Without a network, run `hf download {DEFAULT_EMBEDDING_MODEL} --local-dir DIRECTORY` on another "
        f"machine, copy it here, and set `gates.embedding_model` or {EMBEDDING_MODEL_VARIABLE} to its path."
    )
