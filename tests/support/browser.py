"""Chromium from PATH, through Playwright. One process serves all tests, and can resolve no host name.

    def test_a_page(page):  # `browser` is the test's own browser context, for more pages.
        page.set_content("<b>Hi</b>")
        expect(page.locator("b")).to_have_text("Hi")

Playwright leaves its event loop marked as running in this thread, so `asyncio.run` fails inside such a test.
Between them the mark is removed.
"""

import asyncio
import shutil

import pytest

from support.wait import TIMEOUT


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        process = playwright.chromium.launch(executable_path=executable, args=flags)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield process, loop
        asyncio._set_running_loop(loop)
        process.close()


@pytest.fixture
def browser(chromium):
    process, loop = chromium
    asyncio._set_running_loop(loop)
    try:
        with process.new_context(viewport={"width": 1280, "height": 1000}) as context:
            context.set_default_timeout(TIMEOUT * 1000)
            yield context
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture
def page(browser):
    return browser.new_page()
