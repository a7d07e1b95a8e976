def test_visualnews_yields_each_article_once_and_restores_paragraphs(source):
    for number in (1, 2):
        source.write_file(
            f"origin/bbc/articles/{number}.txt", source.generate_text(number).replace("\n\n", "")
        )
    entries = [
        {"id": i, "caption": "A photo", "article_path": f"./bbc/articles/{n}.txt"}
        for i, n in enumerate("12131")
    ]
    index = source.write_table("origin/data.json", entries)
    for path in (index, index.parent):
        articles = [(row["id"], row["text"]) for row in source.read_rows(path, "visualnews")]
        assert articles == [
            ("bbc/articles/1", source.generate_text(1)),
            ("bbc/articles/2", source.generate_text(2)),
        ]
    assert [(s.location, s.reason) for s in source.read_skipped(index, "visualnews")] == [
        ("data.json, record 4", "missing")
    ]
