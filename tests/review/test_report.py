"""The report in a real browser, opened as a file."""

import json
import os
import shutil

import pytest
from review.made_up import FINDINGS, MARKUP, audit_of
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from seensaid.api.cleaning import clean
from seensaid.reviewing import shortlist

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1600"
)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    # Given the driver's path, Selenium does not run its manager, which goes online.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def read(self, selector, expression="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})"
        return self.browser.execute_script(script, selector)

    def shown(self):
        return self.read(".card", "node.dataset.id")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def export(self, folder):
        self.browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        self.find("#export").click()
        path = folder / "decisions.json"
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path


@pytest.fixture
def page(browser, audit):
    browser.get((audit.folder / "report.html").as_uri())
    yield Page(browser)
    browser.execute_script("localStorage.clear()")
    assert browser.get_log("browser") == []  # a script's error, or a blocked request, would be here


def test_shows_the_verdict_then_the_worst_pairs_with_text_as_text(page, audit):
    assert page.read("h1") == [audit.verdict]
    assert page.shown() == ["worst", "near", "word", "empty", "broken", "absent", "tags", "fine"]
    assert page.read("[data-id=worst] .caption") == [MARKUP]
    assert page.read("[data-id=word] mark") == ["horse"]
    assert page.read("dd") == ["['<b>']"]
    assert page.read("img", "node.src.slice(0, 15)") == ["data:image/webp"] * 6
    WebDriverWait(page.browser, 60, 0.05).until(lambda _: page.read("img", "node.naturalWidth")[0] == 64)
    assert page.read("[data-id=broken] figcaption")[0].startswith("not an image")


def test_filters_and_search(page):
    for selector, expected in [
        ("[data-group=borderline]", ["near", "tags"]),
        ("[data-bin='19']", ["fine"]),
        ("[data-word=horse]", ["word"]),
        ("[data-word=owl]", ["word"]),
        ("#narrowed", ["word", "tags"]),
    ]:
        page.find(selector).click()
        assert page.shown() == expected
    page.press("/", "WINDOW")
    assert page.shown() == ["tags"]


def test_says_how_many_pairs_it_leaves_out(page, data, audit, monkeypatch):
    monkeypatch.setattr(shortlist, "MAX_PAIRS", 3)
    audit_of(data, audit.folder, FINDINGS)
    page.browser.refresh()
    assert page.find("#coverage").text.startswith(
        "Showing 3 of 8, worst first. Not in this report, nor its search: 5."
    )


def test_keyboard_decisions_survive_a_reload_and_reach_clean(page, data, audit, tmp_path):
    page.press("j", "x", "y", "a", "2", "j", "e", "Red jay", Keys.ENTER)
    page.press("j", "e", " cancelled", Keys.ESCAPE, "j", "y", "k", "u", "j", "e", ", still typing")
    page.browser.refresh()
    assert page.read("[data-id=word] .chip", "node.ariaPressed") == ["true", "true"]
    result = clean(data, findings=audit, out=tmp_path / "out.jsonl", decisions=page.export(tmp_path))
    assert {change.id: (change.reason, change.new_caption) for change in result.changes} == {
        "worst": ("decision", None),
        "word": ("decision", "🐶👩‍🚀 An owl on a sofa. Also visible: lamp."),
        "tags": ("decision", "cat, indoors, window, still typing"),
        "empty": ("decision", "Red jay"),
        "broken": ("unreadable_image", None),
        "absent": ("missing_image", None),
    }


def test_mouse_decisions_can_be_exported_and_imported(page, tmp_path):
    page.find("[data-id=tags] .chip").click()
    page.find("[data-id=word] [data-action=edit]").click()
    page.find("[data-id=fine] [data-action=drop]").click()
    exported = page.export(tmp_path)
    assert json.loads(exported.read_bytes())["decisions"] == [
        {"id": "fine", "action": "drop"},
        {"id": "tags", "action": "keep", "caption": "cat, indoors, window, lamp"},
    ]
    page.browser.execute_script("localStorage.clear()")
    page.browser.refresh()
    foreign = tmp_path / "foreign.json"
    foreign.write_bytes(exported.read_bytes().replace(b'"fingerprint": "', b'"fingerprint": "0'))
    wait = WebDriverWait(page.browser, 60, 0.05)
    page.find("#import-file").send_keys(str(foreign))
    assert "another dataset" in wait.until(lambda _: page.find("#warning").text)
    page.find("#import-file").send_keys(str(exported))
    wait.until(lambda _: page.find("#decided").text == "2 decided")
    page.find("#status [value=drop]").click()
    assert page.shown() == ["fine"]


def test_warns_when_the_browser_cannot_save(page):
    page.browser.execute_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.press("j", "y")
    assert "not saving" in page.find("#warning").text
    assert page.find("#decided").text == "1 decided"
