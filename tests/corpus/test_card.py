import yaml
from markdown_it import MarkdownIt

from tests.corpus.records import make_row, write_corpus


def test_card_escapes_user_text(tmp_path):
    note = "<script>alert(1)</script> ![x](https://example.org/x.png) | **b**\n---\n# no heading"
    write_corpus(tmp_path, [make_row(1)], note=note)
    _, front_matter, body = (tmp_path / "README.md").read_text().split("---\n", 2)
    html = MarkdownIt().render(body)
    assert yaml.safe_load(front_matter)["pretty_name"] == "town"
    assert "&lt;script&gt;" in html and "<img" not in html and "<strong>" not in html
    assert html.count("<h1>") == 1
