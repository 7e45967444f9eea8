"""Headless Chromium, kept off the network."""

import os
import shutil

import pytest

from gcnasm_wait.report.html import format_html

ENTER, ESCAPE, END, DOWN = "\ue007", "\ue00c", "\ue010", "\ue015"

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


def start_browser(profile, width=1280, height=800):
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium")
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    driver = shutil.which("chromedriver")
    if browser is None or driver is None:
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in *_FLAGS.split(), f"--user-data-dir={profile}":
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium refuses to start as root otherwise.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    chrome = webdriver.Chrome(options, webdriver.ChromeService(driver))
    resize(chrome, width, height)
    return chrome


def resize(browser, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def prefer(browser, theme):
    features = [{"name": "prefers-color-scheme", "value": theme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, explanation, width=1280, height=800):
        self.path.write_text(format_html(explanation), encoding="utf-8")
        resize(self.browser, width, height)
        self.browser.get(self.path.as_uri())

    def each(self, selector, expression):
        """The value of an expression in `each`, for every element that matches."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((each) => {expression})"
        return self.browser.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "each.textContent")

    def boxes(self, selector):
        return self.each(selector, "each.getBoundingClientRect()")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def lines(self, selector):
        """A row that `fix` would insert has `+` for a number."""
        return [text if text == "+" else int(text) for text in self.texts(f".row{selector} .number")]

    def press(self, keys):
        """The line that is selected afterwards."""
        self.browser.switch_to.active_element.send_keys(keys)
        [line] = self.lines("[aria-selected=true]")
        return line
