import http.client
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hero_data.detection.service import admission, batching
from hero_data.detection.service.app import MAX_BODY_BYTES, MAX_CHARACTERS, MAX_TEXTS
from tests.conftest import wait_until

SECRET = "confidential"
JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def enqueue_texts(client, detector):
    """Block `predict` on one request, and return a function that queues more and returns their futures."""

    def submit_requests(*texts):
        futures = []
        for count, text in enumerate(texts, 1):
            futures.append(pool.submit(client.post, "/detect", json={"text": text}))
            wait_until(lambda count=count: client.get("/health").json()["queued_requests"] == count)
        return futures

    detector.is_unblocked.clear()
    with ThreadPoolExecutor(8) as pool:
        pool.submit(client.post, "/detect", json={"text": "first"})
        wait_until(lambda: detector.batches)
        yield submit_requests
        detector.is_unblocked.set()


def test_detect_returns_one_prediction_or_a_list(client):
    single = client.post("/detect", json={"text": "😀\r\nand {machine}"}).json()
    assert single["spans"] == [{"start": 7, "end": 16, "label": "machine", "score": 0.9}]
    batch = client.post("/detect", json={"texts": ["😀\r\nand {machine}", ""]}).json()
    assert batch[0] == single and (batch[1]["id"], batch[1]["flagged"]) == ("2", None)


def test_detect_file_returns_the_text_that_spans_index(client):
    body = b"<html><body><p>Fish &amp; chips, {and a machine passage}.</p></body></html>"
    result = client.post("/detect/file", params={"name": "menu.HTML"}, content=body).json()
    (span,) = result["spans"]
    assert result["text"].startswith("Fish & chips")
    assert result["text"][span["start"] : span["end"]] == "{and a machine passage}"


@pytest.mark.parametrize(
    ("name", "message"), [("a.exe", "unsupported file type"), ("a.pdf", "a.pdf"), ("a.docx", "a.docx")]
)
def test_detect_file_rejects_unreadable_file_without_quoting_it(client, capfd, name, message):
    response = client.post("/detect/file", params={"name": name}, content=SECRET.encode())
    assert response.status_code == 422 and message in response.json()["detail"]
    assert SECRET[:5] not in response.text + "".join(capfd.readouterr())


def test_concurrent_requests_are_batched_into_one_predict_call(enqueue_texts, detector):
    texts = [f"request number {'word ' * count}" for count in range(4)]
    futures = enqueue_texts(*texts)
    detector.is_unblocked.set()
    results = [future.result().json() for future in futures]
    assert [(result["id"], result["tokens"]) for result in results] == [("1", 2 + n) for n in range(4)]
    assert detector.batches == [["first"], texts]


def test_batch_size_is_bounded(enqueue_texts, detector, monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCH_CHARACTERS", 4)
    futures = enqueue_texts("aa", "bb", "cc")
    detector.is_unblocked.set()
    assert [future.result().status_code for future in futures] == [200] * 3
    assert detector.batches[1:] == [["aa", "bb"], ["cc"]]


def test_failure_affects_one_request_and_logs_no_text(enqueue_texts, detector, caplog):
    caplog.set_level(logging.DEBUG)
    futures = enqueue_texts("before", f"crash {SECRET}", "after")
    detector.is_unblocked.set()
    assert [future.result().status_code for future in futures] == [200, 500, 200]
    assert "ValueError" in caplog.text and SECRET not in caplog.text + futures[1].result().text


def test_full_queue_returns_503_until_it_drains(enqueue_texts, client, detector, monkeypatch):
    monkeypatch.setattr(admission, "MAX_PENDING_REQUESTS", 3)
    futures = enqueue_texts("second", "third")
    response = client.post("/detect", json={"text": "fourth"})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    detector.is_unblocked.set()
    assert [future.result().status_code for future in futures] == [200, 200]
    assert client.post("/detect", json={"text": "fifth"}).status_code == 200


@pytest.mark.parametrize(
    "body",
    [
        f'{{"text": "{SECRET}',
        f'{{"text": "{SECRET} \\ud800"}}',
        f'{{"texts": ["{SECRET} \\ud800"]}}',
        json.dumps(SECRET),
        json.dumps({SECRET: 1}),
        json.dumps({"text": [SECRET]}),
        json.dumps({"text": SECRET, "texts": [SECRET]}),
        json.dumps({"texts": []}),
        json.dumps({"texts": [SECRET] * (MAX_TEXTS + 1)}),
    ],
    ids=range(9),
)
def test_invalid_request_is_rejected_without_quoting_it(client, detector, body):
    response = client.post("/detect", content=body, headers=JSON_HEADERS)
    assert response.status_code == 422 and SECRET not in response.text and not detector.batches


def test_character_limit_applies_to_all_texts_of_request(client, detector):
    assert client.post("/detect", json={"text": "😀" * MAX_CHARACTERS}).status_code == 200
    responses = [
        client.post("/detect", json={"texts": ["a" * MAX_CHARACTERS, "b"]}),
        client.post("/detect/file?name=a.txt", content=b"word " * MAX_CHARACTERS),
    ]
    assert [response.status_code for response in responses] == [413, 413] and len(detector.batches) == 1
    assert f"{MAX_CHARACTERS:,}" in responses[0].json()["detail"]


@pytest.mark.parametrize("path", ["/detect", "/detect/file?name=a.txt"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_oversized_body_is_rejected_before_it_ends(url, path, is_chunked):
    connection, size = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60), MAX_BODY_BYTES + 1
    connection.putrequest("POST", path)
    connection.putheader("Content-Type", "application/json")
    connection.putheader(*(("Transfer-Encoding", "chunked") if is_chunked else ("Content-Length", size)))
    connection.endheaders(b"%x\r\n%s\r\n" % (size, b" " * size) if is_chunked else None)
    assert connection.getresponse().status == 413
    connection.close()


def test_stalled_upload_times_out(url, monkeypatch):
    monkeypatch.setattr(admission, "BODY_TIMEOUT", 0)
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/detect", headers={"Content-Length": "10"})
    assert connection.getresponse().status == 408
    connection.close()


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "localhost:8400"}, 200),
        ({"Host": "[::1]:8400"}, 200),
        ({"Host": "detector.EXAMPLE", "Origin": "https://detector.EXAMPLE"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "127.0.0.1.other.example"}, 400),
        ({"Host": "[localhost"}, 400),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_host_and_origin_headers_are_checked(client, headers, expected_status):
    assert client.post("/detect", json={"text": "text"}, headers=headers).status_code == expected_status


def test_schema_is_served_without_documentation_pages(client):
    assert set(client.get("/openapi.json").json()["paths"]) == {"/detect", "/detect/file", "/health"}
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]
