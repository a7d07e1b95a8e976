import pytest

from hero_data.errors import InputError
from hero_data.sources.read import read_articles
from hero_data.text.tokens import count_tokens


def test_filter_infers_missing_title_from_first_sentence(source):
    rows = [
        {"title": " ", "text": f"Dr. Lee spoke. {source.generate_text(1)}"},
        {"title": "A &amp; B", "text": source.generate_text(2)},
    ]
    articles = read_articles(source.write_table("a.csv", rows))
    assert [(a.original_id, a.title, a.title_inferred) for a in articles] == [
        ("1", "Dr. Lee spoke.", True),
        ("2", "A & B", False),
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "empty"),
        ("<p></p>", "empty"),
        ("The mayor spoke. Nobody came.", "too_short"),
        ("The mayor went to the market and " * 12 + "left.", "too_short"),
        ("Le conseil municipal a approuvé mardi un nouveau budget pour les écoles. " * 6, "not_english"),
        ("市议会于周二批准了一项新的预算。" * 20, "not_english"),
        ("The mayor didnâ€™t speak. " * 20, "damaged"),
    ],
)
def test_filter_skips_invalid_record_with_reason_and_location(source, text, reason):
    (skipped,) = source.read_skipped(
        source.write_table("a.jsonl", [*source.generate_rows(1), {"id": "x", "text": text}])
    )
    assert (skipped.original_id, skipped.location, skipped.reason) == ("x", "a.jsonl, line 2", reason)
    assert skipped.raw_text == text


def test_filter_fails_with_reasons_if_no_article_is_usable(source):
    with pytest.raises(InputError, match=r"no usable article.*2 too_short.*min_words"):
        source.read_rows(source.write_table("a.csv", [{"text": "Short."}, {"text": "Brief."}]))


def test_filter_truncates_at_sentence_boundary(source):
    (article,) = read_articles(source.write_file("a.txt", source.generate_text(1)), max_article_tokens=64)
    assert article.raw_text.startswith(article.text) and article.text.endswith(".")
    assert 32 < count_tokens(article.text) <= 64
