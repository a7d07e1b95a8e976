def test_text_reader_uses_file_name_as_id(source):
    source.write_file("desk/a.txt", source.generate_text(1))
    source.write_file("desk/old/.keep", "").with_name("a.txt").symlink_to(
        source.write_file("other.txt", source.generate_text(2))
    )
    assert [(row["id"], row["text"]) for row in source.read_rows(source.directory / "desk")] == [
        ("a", source.generate_text(1)),
        ("old/a", source.generate_text(2)),
    ]


def test_markdown_reader_extracts_title_and_strips_markup(source):
    markdown = (
        source.generate_text(1).replace("which", "[which](https://example.org)").replace("The ", "**The** ")
    )
    source.write_file("desk/a.md", f"# Salt & *pepper*\n\n![photo](a.png)\n\n{markdown}")
    source.write_file("desk/b.md", f"---\nTitle: 'Plan: B'\nid: 007\n---\n{source.generate_text(2)}")
    assert source.read_rows(source.directory / "desk") == [
        {"id": "a", "title": "Salt & pepper", "text": source.generate_text(1)},
        {"id": "007", "title": "Plan: B", "text": source.generate_text(2)},
    ]


def test_text_reader_reads_tab_separated_table_unless_format_is_set(source):
    path = source.write_file("a.txt", source.write_table("a.tsv", source.generate_rows()).read_bytes())
    assert source.read_rows(path) == source.generate_rows()
    assert len(source.read_rows(path, "text")) == 1
