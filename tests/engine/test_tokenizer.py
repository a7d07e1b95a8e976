from tokenizers import Tokenizer, models, pre_tokenizers

from hero_data.engine.tokenizer import count_template_tokens
from hero_data.manifest.generator import Generator


def test_template_tokens_follow_chat_template_kwargs(tmp_path):
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    template = "{% if enable_thinking is not false %}think step by step {% endif %}user assistant"
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template).save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    generators = [
        Generator(name="custom", model=str(tmp_path), extra_body=body)
        for body in ({}, {"chat_template_kwargs": {"enable_thinking": False}})
    ]
    assert list(map(count_template_tokens, generators)) == [6, 2]
