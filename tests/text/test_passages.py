from hero_data.text.passages import split_passages
from hero_data.text.tokens import count_tokens
from tests.text.synthetic_text import make_text


def test_split_passages_balances_token_counts():
    assert [count_tokens(passage) for passage in split_passages(make_text(21, 10), 100)] == [100, 110]
    assert len(split_passages(make_text(1, 300) + " Yes.", 100)) == 1
