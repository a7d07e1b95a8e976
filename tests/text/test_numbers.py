import pytest

from hero_data.text.numbers import find_changed_numbers


@pytest.mark.parametrize(
    ("reference", "text"),
    [
        ("It cost $1,500,000.", "It cost 1.5 million dollars."),
        ("It cost £2.5bn, or 40k each.", "It cost 2.5 billion pounds, or 40,000 each."),
        ("They had 25 boats and 300 nets.", "They had twenty-five boats and three hundred nets."),
        ("Two hundred and fifty came, and a dozen left.", "250 came, and 12 left."),
        ("It was the 21st flood.", "It was the twenty-first flood."),
        ("He served two five-year terms.", "He served 2 terms of 5 years."),
        ("It rose 3.50% in 2016-17.", "It rose 3.5 percent from 2016 to 2017."),
        ("It opens at 3 p.m.", "It opens at 15:00."),
        ("The wall is 5m high.", "The wall is five metres high."),
        ("It has 48 posts.", "First, it has many posts."),
        ("It has posts.", "It has 48 posts."),
    ],
)
def test_find_changed_numbers_accepts_reformatted_dropped_and_added_numbers(reference, text):
    assert find_changed_numbers(text, reference)[0] == []


@pytest.mark.parametrize(
    ("reference", "text", "expected"),
    [
        ("It had 12 boats in 1990.", "It had 21 boats in 1990.", ([("12", "21")], 2)),
        ("It cost 1.5 million.", "It cost 1.5 billion.", ([("1.5 million", "1.5 billion")], 1)),
        ("It had twelve boats.", "It had forty-one boats.", ([("twelve", "forty one")], 1)),
        ("It fell in 1953.", "It fell in 2053.", ([("1953", "2053")], 1)),
    ],
)
def test_find_changed_numbers_pairs_dropped_with_added_number(reference, text, expected):
    assert find_changed_numbers(text, reference) == expected
