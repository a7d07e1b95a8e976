import random

from hero_data.sources.minhash import compute_signatures, open_minhash_index


def test_deduplication_detail_names_retained_article(source):
    text = source.generate_text(1, paragraph_count=6)
    texts = {"10": text.replace(" ", "  "), "9": text, "11": text.upper().title() + " It rained all day."}
    skipped = source.read_skipped(
        source.write_table("a.jsonl", [{"id": key, "text": value} for key, value in texts.items()])
    )
    assert [(item.original_id, item.reason) for item in skipped] == [
        ("10", "duplicate"),
        ("11", "near_duplicate"),
    ]
    assert all("id 9 of source (a.jsonl, line 2)" in item.detail for item in skipped)


def test_deduplication_compares_truncated_texts(source):
    path = source.write_table(
        "a.jsonl",
        [
            {"text": f"{source.generate_text(0)}\n\n{source.generate_text(n, paragraph_count=9)}"}
            for n in (1, 2)
        ],
    )
    assert (len(source.read_rows(path)), len(source.read_rows(path, max_article_tokens=100))) == (2, 1)


def test_minhash_finds_edited_copies_among_templated_articles():
    rng = random.Random(0)

    def generate_words(count):
        return [f"w{rng.randrange(10**6)}" for _ in range(count)]

    template = generate_words(100)
    texts = [template + generate_words(150) for _ in range(300)]
    copies = [[word if n % 70 else "edit" for n, word in enumerate(text)] for text in texts]
    signatures = [compute_signatures([" ".join(text)]) for text in texts + copies]
    with open_minhash_index(enumerate(signatures)) as index:
        for key in range(300):
            assert not index.find_neighbors(key)
            index.insert_article(key)
        assert [list(index.find_neighbors(300 + key)) for key in range(300)] == [[key] for key in range(300)]
