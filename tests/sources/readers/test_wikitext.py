import pytest

from hero_data.errors import InputError
from hero_data.sources.readers.wikitext import detokenize_line


def test_wikitext_yields_articles_without_section_headings(source):
    first, second, third = (source.generate_text(n, 2).replace("\n\n", " ") for n in range(3))
    lines = ["", "= Mill ( river ) =", "", first, "", "= = History = =", "", second, "= x + y ="]
    lines += ["", "= Tower =", "", third]
    lines = [f" {line.replace('.', ' .').replace(',', ' ,')} \n" for line in lines]
    expected = [
        {"id": "1", "title": "Mill (river)", "text": f"{first}\n\n{second}\n\n= x + y ="},
        {"id": "2", "title": "Tower", "text": third},
    ]
    with pytest.raises(InputError, match="--format wikitext"):
        source.read_rows(source.write_file("test.txt", "".join(lines)))
    assert source.read_rows(source.write_file("wiki.test.raw", "".join(lines)), "wikitext") == expected
    assert (
        source.read_rows(source.write_table("test.parquet", [{"text": line} for line in lines]), "wikitext")
        == expected
    )


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        (
            "A 1 @,@ 200 @.@ 5 km well @-@ known road ( $ 3 , or 5 % ) .",
            "A 1,200.5 km well-known road ($3, or 5%).",
        ),
        (
            "Jo 's \" last word \" wasn 't the twins ' at 10 : 30 ; no",
            "Jo's \"last word\" wasn't the twins' at 10:30; no",
        ),
        ("O 'Neil , in 1990 – 91 , said ' go ' .", "O'Neil, in 1990–91, said 'go'."),
    ],
)
def test_wikitext_detokenizes_line(tokens, text):
    assert detokenize_line(tokens) == text


def test_wikitext_real_data_has_60_articles(source, real_data_directory):
    path = real_data_directory / "wikitext/valid.txt"
    rows = source.read_rows(path, "wikitext")
    titles = [
        line.strip(" =") for line in path.read_text("utf-8").split("\n") if line[:3] == " = " != line[2:5]
    ]
    assert len(rows) == 60
    assert [row["title"].replace(" ", "") for row in rows] == [
        t.replace(" ", "").replace("@", "") for t in titles
    ]
    assert not any(mark in row["text"] for row in rows for mark in ("@-@", " , ", "= ="))
