"""The Chromium on the PATH, driven by Playwright, for tests and benchmarks."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support import need_program


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium-browser") or shutil.which("google-chrome") or need_program("chromium")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        try:
            yield browser
        finally:
            browser.close()
