import pytest
from tokenizers import Tokenizer, models

from hero_data.engine.special_tokens import get_special_tokens
from hero_data.manifest.generator import Generator
from hero_data.text.unwrapping.unwrap import unwrap_response

BODY = "The port gets a new wall. Two gales wrecked the old one."
TEMPLATE = (
    "{% for message in messages %}<#open>{{ message.role }}\n"
    "{% if message.reasoning_content %}<#ponder>{{ message.reasoning_content }}<#speak>{% endif %}"
    "{{ message.content }}<#close>{% endfor %}"
)


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    from transformers import PreTrainedTokenizerFast

    directory = tmp_path_factory.mktemp("tokenizer")
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.add_special_tokens(["<#open>", "<#close>", "<|channel>", "<channel|>"])
    tokenizer.add_tokens(["<#ponder>", "<#speak>", "<table>"])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=TEMPLATE).save_pretrained(directory)
    (directory / "config.json").write_text("{}")
    return Generator(name="custom", model=str(directory))


def unwrap_for_generator(generator, response):
    tokens = get_special_tokens(generator, response)
    return unwrap_response(response, prompt="Write about walls", special_tokens=tokens)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (f"{BODY}<#close><#open>user\nThanks!", BODY),
        (f"<#open>user\nWrite.<#close><#open>assistant\n{BODY}<#close>", BODY),
        (f"<#ponder>Walls are dull.<#speak>{BODY}", BODY),
        (f"Walls are dull.<#speak>{BODY}", BODY),
        (f"<|channel>thought\nI need a rewording. Keep each fact.<channel|>{BODY}", BODY),
        (f"<think>Walls are dull.</think>{BODY}", BODY),
        ("<#ponder>Walls are dull, and", ""),
    ],
)
def test_special_tokens_come_from_tokenizer_and_template(generator, response, expected):
    assert unwrap_for_generator(generator, response) == expected


def test_tokens_of_other_models_and_ordinary_added_tokens_are_content(generator):
    text = f"Some models end with <|im_end|> and draw a <table> too. {BODY}"
    assert unwrap_for_generator(generator, text) == text


def test_generator_without_tokenizer_uses_generic_tokens():
    generator = Generator(name="remote", model="remote:1", tokenizer="estimate")
    response = f"<|channel>thought\nI need a rewording. Keep each fact.<channel|>{BODY}<turn|>\n<|turn>user"
    assert unwrap_for_generator(generator, response) == BODY
