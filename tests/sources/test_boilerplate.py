from hero_data.sources.read import read_articles


def test_boilerplate_is_removed_from_text_but_not_raw_text(source):
    def add_boilerplate(row):
        return row | {"text": row["text"].replace("\n\n", "\nAdvertisement\n", 1) + "\n\nRead more"}

    path = source.write_table("a.jsonl", list(map(add_boilerplate, source.generate_rows(5))))
    assert source.read_rows(path) == source.generate_rows(5)
    assert all("Advertisement" in article.raw_text for article in read_articles(path))
    assert all("Advertisement" in row["text"] for row in source.read_rows(path, drop_recurring_lines=False))


def test_boilerplate_excludes_dialogue(source):
    rows = [row | {"text": row["text"] + "\n\n“Yes.”"} for row in source.generate_rows(5)]
    assert source.read_rows(source.write_table("a.jsonl", rows)) == rows


def test_boilerplate_excludes_lines_of_near_duplicates(source):
    story = source.generate_text(1, paragraph_count=6)
    rows = [{"id": str(n), "title": "T", "text": f"{story}\n\nUpdated {n} times."} for n in range(5)]
    path = source.write_table("a.jsonl", rows)
    assert source.read_rows(path) == rows[:1]
    assert {item.reason for item in source.read_skipped(path)} == {"near_duplicate"}
