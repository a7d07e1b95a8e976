import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.text.normalization import normalize_text


@pytest.mark.parametrize(
    ("expected", "variants"),
    [
        ('"It\'s ours"', ["“It’s ours”", "« It´s ours »", "``It's ours''", "„It`s ours“"]),
        ("now - or never", ["now—or never", "now – or never", "now--or never", "now --- or never"]),
        ("2010-12, well-built", ["2010–12, well‑built", "2010-12 , well-\nbuilt"]),
        ("Wait... go!", ["Wait… go !", "Wait . . . go! 🎉", "Wait.... go！"]),
        ("One. Two", ["One.\n\nTwo", " One.\u00a0 Two\r\n", "O\u200bne.\tT\xadwo", "\ufeffOne. Two\ud800"]),
        ("café office", ["cafe\u0301 oﬃce", "ｃａｆé office™"]),
        ('"I was-" he said', ["“I was—” he said", '"I was--" he said']),
        ("1 1/2 and 10^2", ["1½ and 10²"]),
    ],
)
def test_normalize_text_unifies_typographic_variants(expected, variants):
    assert {normalize_text(variant) for variant in [expected, *variants]} == {expected}


def test_normalize_text_preserves_case_wording_and_symbols():
    text = "NATO's iPhone cost £5 (€6), at -3 °C; Москва, 北京, São Paulo & .5 mm [sic]."
    assert normalize_text(text) == text


@pytest.mark.parametrize(
    "case",
    [
        "They will rebuild the pier.|The work starts.",
        "It shut on Monday.|Police came.|McKay left.|NATO agreed.",
        "It shut in 2016.|I left the U.S.|The rest stayed.",
        "It shut on Monday.|BBC crews came (late).|U.S. crews came in 1996/97.|They left.",
        "Why?|Nobody knows!|Ask (or not).|Others did.",
        'He said.|"We will pay."|She nodded.|"Good."|"Yes."',
        'They call it "the wall".|Locals do not.',
        "It was all he hoped for.|Mr. Roe left.",
    ],
)
def test_normalize_text_separates_sentences_without_a_space(case):
    assert normalize_text(case.replace("|", "")) == case.replace("|", " ")


def test_normalize_text_moves_a_misplaced_space_after_the_period():
    assert normalize_text("It was good .They left.") == "It was good. They left."


def test_normalize_text_preserves_dotted_names():
    text = (
        "example.Com Node.JS U.S.A U.S.A. D.N.A Ph.D. Ph.Ds ASP.NET ASP.Net .NET Mail.Ru report.PDF Math.PI "
        "java.util.List Console.WriteLine items.Add(1) jo.Smith@example.org https://example.org/a.The?Query "
        "www.Example.org Fed.R.Civ.P. Minn.Stat. 2.A well...The"
    )
    assert normalize_text(text) == text


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*" ..?\"')/", "pier", "The", "A", "Mr", "Police", "JS", "20"]), max_size=14))
def test_sentence_separation_is_idempotent_and_preserves_letters(segments):
    text = "".join(segments)
    normalized = normalize_text(text)
    assert normalize_text(normalized) == normalized
    assert list(filter(str.isalnum, normalized)) == list(filter(str.isalnum, text))
