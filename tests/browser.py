"""A real browser for the pages. All tests share one."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = 1100, 360


@contextmanager
def chromium():
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs Chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


class Tab:
    """What a reader does with a page. Elements are named by CSS selectors."""

    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, address):
        self.resize(DESKTOP)
        self.driver.get(address)

    def resize(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def rows(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(r => [...r.cells].map(c => c.textContent))"
        return self.run(script, f"{selector} tr")

    def until(self, condition):
        from selenium.webdriver.support.ui import WebDriverWait

        return WebDriverWait(self.driver, 60, 0.02).until(lambda _: condition())

    def assert_fits(self):
        """At both widths, neither the page nor a table has to be scrolled sideways, and no two dates overlap."""
        for width in (PHONE, DESKTOP):
            self.resize(width)
            assert self.run(_TOO_WIDE) == [], width
            assert not self.run(_TICKS_OVERLAP), width


_TOO_WIDE = """return [...document.querySelectorAll("html, .table")]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.dataset.table ?? "the page")"""
_TICKS_OVERLAP = """return [...document.querySelectorAll(".tick + .tick")]
    .some(e => e.getBoundingClientRect().left < e.previousElementSibling.getBoundingClientRect().right)"""


@pytest.fixture(scope="session")
def tab():
    with chromium() as driver:
        yield Tab(driver)
