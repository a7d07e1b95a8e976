import pytest

from hero_data.runtime.redaction import redact_location, redact_message


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("llama3:8b", "llama3:8b"),
        ("hf://datasets/owner/name", "hf://datasets/owner/name"),
        ("/home/ann/models/llama/", "llama"),
        ("~/llama", "llama"),
        ("private/llama", "llama"),
        (r"C:\Users\ann\llama.gguf", "llama.gguf"),
        ("https://intranet.example/ann/news.csv?token=a/b", "news.csv"),
        ("s3://bucket", ""),
    ],
)
def test_redact_location_retains_only_hub_names(location, expected, tmp_path, monkeypatch):
    (tmp_path / "private" / "llama").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert redact_location(location) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/home/ann/My Documents/news.csv, line 3: too short", "news.csv, line 3: too short"),
        ("s3://bucket/a/news.csv, line 3: same as /srv/b.csv", "news.csv, line 3: same as b.csv"),
        (
            "Cannot connect to host gpu1:8000 or 10.0.0.7:80.",
            "Cannot connect to host <address> or <address>.",
        ),
        ("HTTP 400 from http://gpu1:8000.", "HTTP 400 from <address>."),
        ("3/4 of the words and/or names, at 10:30", "3/4 of the words and/or names, at 10:30"),
    ],
)
def test_redact_message_removes_directories_and_addresses(message, expected):
    assert redact_message(message) == expected
