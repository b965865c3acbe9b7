"""One headless Chromium, and a `page` that fails its test if a script threw or broke the content security policy."""

import os
import shutil

import pytest
from harness import PATIENCE_SECONDS, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from status import Status

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Page:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def resize(self, width, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})

    def each(self, selector, expression="it.textContent"):
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map(it => {expression})", selector)

    def wait_for(self, selector, text=""):
        wait_until(lambda: any(text in found for found in self.each(selector)))

    def find(self, selector):
        self.wait_for(selector)
        return self.driver.find_element("css selector", selector)

    def show_job(self, job):
        self.run("location.hash = arguments[0]", f"#/jobs/{job}")
        self.wait_for(f"#job-{job}")

    def fits_the_window(self):
        cards_fit = all(self.each(".card", "it.scrollWidth <= it.clientWidth"))
        return cards_fit and self.each("html", "it.scrollWidth <= it.clientWidth") == [True]


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *sandbox, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_page_load_timeout(PATIENCE_SECONDS)
        yield driver


@pytest.fixture
def status(tls_cluster):
    return Status(tls_cluster, "--patience", PATIENCE_SECONDS)


@pytest.fixture
def page(driver, status):
    page = Page(driver)
    page.resize(1200)
    page.prefer("light")
    yield page
    driver.get("about:blank")
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []
