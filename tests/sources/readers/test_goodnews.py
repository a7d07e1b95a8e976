import json


def test_goodnews_uses_main_headline_as_title_and_key_as_id(source):
    entries = {
        "5a": {
            "images": {"0": "A caption"},
            "headline": {"main": "Bridge opens"},
            "article": source.generate_text(1),
        },
        "5b": {"headline": None, "abstract": "A summary", "article": source.generate_text(2)},
        "5c": {"headline": {"main": "Lost"}, "article": None},
    }
    path = source.write_file("captioning_dataset.json", json.dumps(entries))
    assert source.read_rows(path, "goodnews") == [
        {"id": "5a", "title": "Bridge opens", "text": source.generate_text(1)},
        {"id": "5b", "title": source.generate_text(2).split(". ")[0] + ".", "text": source.generate_text(2)},
    ]
    assert [(item.original_id, item.reason) for item in source.read_skipped(path, "goodnews")] == [
        ("5c", "empty")
    ]
