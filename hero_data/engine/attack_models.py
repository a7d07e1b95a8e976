"""Loading of the attacks that need a language model in this process."""

import os
from collections.abc import Collection
from functools import cache, partial
from typing import Any

from hero_data.engine.embeddings import embed_sentences, load_embedding_model
from hero_data.errors import InputError
from hero_data.runtime.checkpoints import describe_local_model
from hero_data.text.attacks import ATTACKS, AttackFunction
from hero_data.text.misspelling import misspell_predictable_words
from hero_data.text.synonyms import replace_with_synonyms

SYNONYM_VARIABLE, MISSPELLING_VARIABLE = "HERO_SYNONYM_MODEL", "HERO_MISSPELLING_MODEL"
# Each has a revision, since other weights would change the rows.
DEFAULT_MODELS = {
    SYNONYM_VARIABLE: ("distilbert/distilbert-base-uncased", "12040accade4e8a0f71eabdb258fecc2e7e948be"),
    MISSPELLING_VARIABLE: ("distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa"),
}


def load_attack_functions(names: Collection[str], embedding_model: str) -> dict[str, AttackFunction]:
    """Return `ATTACKS` and the model attacks in `names`. Raise `InputError` if a model cannot be loaded."""
    functions = dict(ATTACKS)
    if "synonym" in names:
        model = _load_model(SYNONYM_VARIABLE, os.environ.get(SYNONYM_VARIABLE))
        load_embedding_model(embedding_model)
        embed = partial(embed_sentences, embedding_model)
        functions["synonym"] = partial(replace_with_synonyms, model.predict_words, embed)
    if "perplexity_misspelling" in names:
        model = _load_model(MISSPELLING_VARIABLE, os.environ.get(MISSPELLING_VARIABLE))
        functions["perplexity_misspelling"] = partial(misspell_predictable_words, model.score_words)
    return functions


def describe_attack_models(names: Collection[str]) -> list[object]:
    """Return a JSON value that changes with the custom model of an attack in `names`."""
    variables = {"synonym": SYNONYM_VARIABLE, "perplexity_misspelling": MISSPELLING_VARIABLE}
    return [describe_local_model(os.environ.get(variables[name])) for name in names if name in variables]


@cache
def _load_model(variable: str, custom_name: str | None) -> Any:
    try:
        from hero_data.engine.word_models import CausalModel, MaskedModel
    except ImportError as error:
        raise InputError(
            f"The attacks `synonym` and `perplexity_misspelling` need torch ({error}). "
            "Install hero-data's `train` extra."
        ) from error
    name, revision = (custom_name, None) if custom_name else DEFAULT_MODELS[variable]
    try:
        return (MaskedModel if variable == SYNONYM_VARIABLE else CausalModel)(name, revision)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: cannot load the model of an attack ({str(error).strip().splitlines()[0]}). "
            f"Check the network, or set {variable} to a directory with a copy of the model."
        ) from error
