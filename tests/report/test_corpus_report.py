import json
import shutil

import pytest

from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.queries import IS_UNATTACKED, sample_source_ids
from hero_data.corpus.reader import open_corpus
from hero_data.corpus.schema import Reject, Row
from hero_data.corpus.writer import publish_corpus
from hero_data.report.corpus import report_corpus

HTML_PAYLOAD = '</title></script><script>document.title = "owned"</script><img src="missing.png">'
USAGE = {"model": HTML_PAYLOAD, "answers": 60, "input_tokens": 9000, "output_tokens": 8000, "seconds": 20.0}


def make_records(article_count):
    for index in range(article_count):
        article_columns = {
            "source_id": f"s{index}",
            "original_id": str(index),
            "source": "news",
            "split": "train",
        }
        article_columns["title"] = HTML_PAYLOAD if index == 1 else f"Harbour {index}"
        human_text = f"The wall of pier{index}x fell in a storm."
        for label, text, columns in [
            ("human", human_text, {}),
            (
                "generated",
                f"Ports {HTML_PAYLOAD} matter.",
                {"sentences_asked": index, "sentences_written": 3},
            ),
            (
                "translated_es",
                human_text.replace("storm", "gale"),
                {"bleu": 60.0, "bleu_bin": "high", "fidelity": 0.8},
            ),
        ]:
            generator = None if label == "human" else "tiny"
            identity = article_columns | {"id": f"{label}{index}", "label": label, "generator": generator}
            yield Row(**identity, text=text, raw_text=text, **columns)
        yield Reject(
            **article_columns,
            id=f"r{index}",
            label="paraphrased",
            reason="copy",
            detail=HTML_PAYLOAD,
            raw_text=HTML_PAYLOAD,
        )


def write_corpus(out, article_count, **provenance):
    with lock_corpus_directory(out) as directory:
        publish_corpus(directory, make_records(article_count), {"name": "harbours", **provenance})
    return out


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = write_corpus(
        tmp_path_factory.mktemp("corpus"),
        12,
        name=HTML_PAYLOAD,
        note=HTML_PAYLOAD,
        generators={"tiny": USAGE},
    )
    return out, report_corpus(out)


def test_report_writes_audit_json(report):
    out, audit = report
    summary = json.loads((out / "audit.json").read_text())
    assert summary["warnings"] == audit.warnings != []
    assert (summary["chance"], summary["articles"], len(summary["findings"])) == (0.5, 12, 8)


def test_report_renders_offline_without_errors(report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    url = (report[0] / "report.html").as_uri()
    requests, errors = [], []
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(url)

        assert page.title() == f"Corpus report: {HTML_PAYLOAD}"
        assert page.locator("script").count() == 1
        assert HTML_PAYLOAD in page.locator(".diff h3").all_inner_texts()
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        assert "copy 12" in page.inner_text("#yield")
        assert "400" in page.inner_text("#usage")

        page.fill("#search", "PIER7x")
        assert page.inner_text("#match-count") == "2 of 24"
        page.select_option("#label", "translated_es")
        assert page.locator(".diff:visible").locator("del, ins").all_inner_texts() == ["storm.", "gale."]
    assert [url for url in requests if not url.startswith("data:")] == [url]
    assert errors == []


@pytest.mark.parametrize("article_count", [0, 2])
def test_report_explains_skipped_audit(tmp_path, article_count):
    assert report_corpus(write_corpus(tmp_path, article_count)).warnings == []
    assert "too few articles" in (tmp_path / "report.html").read_text()


def test_report_sample_is_bounded_and_deterministic(tmp_path, monkeypatch):
    monkeypatch.setattr("hero_data.report.corpus.MAX_SAMPLE_ROWS", 30)
    corpus = open_corpus(write_corpus(tmp_path, 200))
    audit = report_corpus(tmp_path)
    assert (audit.rows, audit.articles) == (30, 10)
    source_ids = sample_source_ids(corpus, None, IS_UNATTACKED, 30)
    assert source_ids == sample_source_ids(corpus, None, IS_UNATTACKED, 600)[:10] != sorted(source_ids)
