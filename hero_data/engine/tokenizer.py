"""Counting tokens with a generator's tokenizer, or estimating them without one."""

import logging
from functools import cache
from typing import Any

from hero_data.errors import InputError
from hero_data.manifest.generator import Generator
from hero_data.runtime.hub import fetch_file

log = logging.getLogger(__name__)
ESTIMATE = "estimate"
BYTES_PER_TOKEN, DEFAULT_TEMPLATE_TOKENS = 4, 12


def get_tokenizer(generator: Generator) -> Any | None:
    """Return the tokenizer for counting, or None if `generator.tokenizer` is `estimate`."""
    if generator.tokenizer == ESTIMATE:
        return None
    revision = None if generator.tokenizer else generator.revision
    return load_tokenizer(generator.tokenizer or generator.model, revision, generator.trust_remote_code)


def resolve_tokenizer(generator: Generator) -> Generator:
    """Select `estimate` if an external server's model is not on the Hub: once, so that all workers agree."""
    if generator.base_url and not generator.tokenizer:
        try:
            get_tokenizer(generator)
        except InputError:
            log.info("No tokenizer was found for %s, so its token counts are estimated", generator.model)
            return generator.model_copy(update={"tokenizer": ESTIMATE})
    return generator


@cache
def load_tokenizer(name: str, revision: str | None, trust_remote_code: bool, for_engine: bool = False) -> Any:
    fetch_file(name, "config.json", revision)  # Its errors are clearer than those of transformers.
    import transformers

    # AutoTokenizer imports torch if it is installed, which is half of the run time of `plan`.
    use_fast_class = not for_engine and not trust_remote_code and fetch_file(name, "tokenizer.json", revision)
    try:
        loader: Any = transformers.PreTrainedTokenizerFast if use_fast_class else transformers.AutoTokenizer
        return loader.from_pretrained(name, revision=revision, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"{name}: cannot load the tokenizer ({' '.join(str(error).split())[:300]}). Set "
            f"`trust_remote_code: true` if required, or set `tokenizer` to another name or `{ESTIMATE}`."
        ) from error


def count_model_tokens(generator: Generator, text: str) -> int:
    if (tokenizer := get_tokenizer(generator)) is not None:
        return len(tokenizer.encode(text, add_special_tokens=False, verbose=False))
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def count_template_tokens(generator: Generator) -> int:
    tokenizer = get_tokenizer(generator)
    if tokenizer is None or not tokenizer.chat_template:
        return DEFAULT_TEMPLATE_TOKENS
    messages = [{"role": "user", "content": ""}]
    # An option such as `enable_thinking` can select another system message.
    options = generator.extra_body.get("chat_template_kwargs")
    options = {
        "add_generation_prompt": True,
        **(options if isinstance(options, dict) else {}),
        "tokenize": False,
    }
    template = tokenizer.apply_chat_template(messages, **options)
    return count_model_tokens(generator, template)
