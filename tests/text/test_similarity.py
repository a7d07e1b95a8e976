from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from hero_data.text.similarity import compute_bleu, compute_fidelity

ORIGINAL = "The council approved 12 new harbour walls."


def test_compute_bleu_is_bounded_and_clears_tokenizer_caches():
    assert compute_bleu(ORIGINAL, ORIGINAL) == 100
    assert compute_bleu("", ORIGINAL) == 0
    assert 0 < compute_bleu("The council approved a wall.", ORIGINAL) < 50
    assert Tokenizer13a.__call__.cache_info().currsize == TokenizerRegexp.__call__.cache_info().currsize == 0


def test_compute_fidelity_ignores_word_order_and_inflection():
    assert compute_fidelity("A new wall for 12 harbours has the council's approval.", ORIGINAL) == 1
    assert compute_fidelity("The council approved 12 of them.", ORIGINAL) == 0.5
    assert compute_fidelity("The cat was there.", ORIGINAL) == 0
