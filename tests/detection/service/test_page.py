import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)
HTML_PAYLOAD = "<img src=x onerror=alert(1)><script>alert(1)</script>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser, url):
    """A page at phone width. It must send no request to another origin, and have no script or CSP error."""
    requests, errors = [], []
    with browser.new_context(viewport={"width": 320, "height": 640}) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(url)
        expect(page.locator("#limits")).to_contain_text("200,000 characters and 10 MB")
        yield page
    assert all(request.startswith(url) for request in requests)
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []


def check_text(page, text):
    page.get_by_label("Text to check").fill(text)
    page.get_by_role("button", name="Check text").click()


def test_page_highlights_spans_by_code_point_and_renders_markup_as_text(page):
    text = f"😀𝒜 {HTML_PAYLOAD}\n\n{{first 😀 {HTML_PAYLOAD}}} {'w' * 300} {{second}} end"
    check_text(page, text)
    expect(page.locator("#decision")).to_contain_text("Flagged")
    assert page.locator("mark").all_text_contents() == [f"{{first 😀 {HTML_PAYLOAD}}}", "{second}"]
    assert page.text_content("#document") == text and page.locator("#document :not(mark)").count() == 0
    assert page.inner_text("#score") == "0.90" and "5 in 100 human texts" in page.inner_text("#rate-note")
    expect(page.locator("mark").first).to_have_css("text-decoration-line", "underline")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_page_works_by_keyboard(page):
    page.keyboard.press("Tab")
    page.keyboard.insert_text("A person wrote this. {A machine wrote this.}")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#decision")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("mark:target")).to_be_in_viewport()
    with page.expect_file_chooser() as chooser:
        page.focus("#submit")
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
    body = "😀 One\r\ntwo\r\n\r\n{three\r\nfour} five".encode()
    chooser.value.set_files({"name": "<b>a&b.txt", "mimeType": "text/plain", "buffer": body})
    expect(page.locator("#document-title")).to_have_text("<b>a&b.txt")
    assert page.text_content("mark").split() == ["{three", "four}"]


def test_page_checks_dropped_file(page):
    transfer = page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("transfer => transfer.items.add(new File(['A person wrote this.'], 'note.md'))")
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    expect(page.locator("#decision")).to_have_text("Not flagged")
    assert page.input_value("#text") == "A person wrote this." and not page.locator("mark").count()


def test_page_explains_missing_decision_and_unknown_rate(page, detector):
    check_text(page, "Short.")
    expect(page.locator("#explanation")).to_contain_text("too short")
    assert page.is_hidden("#score") and page.is_hidden("#rate")
    for detector.fpr, expected_note in [(None, "set manually"), (0.001, "1 in 1,000 human texts")]:
        check_text(page, "A longer text.")
        expect(page.locator("#rate-note")).to_contain_text(expected_note)


def test_page_replaces_result_with_error(page):
    alert = page.get_by_role("alert")
    check_text(page, "A person wrote this.")
    expect(page.locator("#result")).to_be_visible()
    for name, size, message in [
        ("a.exe", 1, "unsupported file type"),
        ("a.txt", 10**7 + 1, "limit is 10 MB"),
    ]:
        page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": b"a" * size})
        expect(alert).to_contain_text(message)
        assert page.is_hidden("#result")
    check_text(page, " ")
    expect(alert).to_contain_text("Paste a text")
    page.context.set_offline(True)
    check_text(page, "A person wrote this.")
    expect(alert).to_contain_text("cannot be reached")
