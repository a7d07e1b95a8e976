import textwrap
import time

import pytest

from hero_data.sources.markup import split_paragraphs, strip_html


@pytest.mark.parametrize("width", [40, 72, 120])
def test_markup_joins_hard_wrapped_lines(source, width):
    rows = [
        row | {"text": row["text"].replace("the old", "London's well-known")}
        for row in source.generate_rows(20)
    ]
    wrapped = [
        "\n\n".join(textwrap.fill(paragraph, width) for paragraph in row["text"].split("\n\n"))
        for row in rows
    ]
    path = source.write_table(
        "a.csv", [row | {"text": text} for row, text in zip(rows, wrapped, strict=True)]
    )
    assert source.read_rows(path) == rows


def test_markup_preserves_one_paragraph_per_line(source):
    text = source.generate_text(1)
    assert source.read_rows(source.write_file("a.txt", text.replace("\n\n", "\n")))[0]["text"] == text


@pytest.mark.parametrize(
    ("html", "paragraphs"),
    [
        ("<p>One <b>bold</b>\nWord.</p><P class='x'>Two&nbsp;&amp; three", ["One bold Word.", "Two & three"]),
        ("One.<br>Two.<br/><!-- note --><script>if (a<b) go()</script>", ["One.", "Two."]),
        ("<figure><img src=a><figcaption>Photo</figcaption></figure><x-ad>It&#8217;s</x-ad>", ["It’s"]),
        ("Tom &amp; Jo&#x27;s R&D &notice; ?a=1&copy=2", ["Tom & Jo's R&D &notice; ?a=1&copy=2"]),
        ("If a<b and c>d, <i>mail</i> <jo@example.org> <3", ["If a<b and c>d, mail <jo@example.org> <3"]),
        ("The <script> tag and <!-- are not <unk>.", ["The <script> tag and <!-- are not <unk>."]),
    ],
)
def test_markup_strips_tags_and_preserves_non_tags(html, paragraphs):
    assert split_paragraphs(strip_html(html)) == paragraphs
    assert split_paragraphs(strip_html("<div>" * 600 + html)) == split_paragraphs(strip_html("<div>" + html))


@pytest.mark.parametrize(
    "segment", ["<ul><li>", "<div>", "<div/>", "<span><div></span></div>", "<div><!--</div>-->"]
)
def test_markup_strips_deep_nesting_far_below_quadratic_cost(segment):
    html = f"One.{segment * 3}<nav>Menu</nav>Two.{segment * 60_000}<p>Three."
    start = time.process_time()
    assert split_paragraphs(strip_html(html)) == ["One.", "Two.", "Three."]
    assert time.process_time() - start < 10
