"""Tests the HTML report in Chromium: `page.py HARNESS [SCREENSHOT]`.

Needs the package `playwright`, and `chromium` on the path.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

# It would run, load or hide something if any part of the page took it for markup.
MARKUP = '</script><script>window.ran = 1</script><img src="x" onerror="window.ran = 1"><!-- &amp; {data} \u2028'
PLAIN = 30


def write_report(harness: str, folder: Path) -> Path:
    """A report on some plain replies, and one with markup in every field."""
    plain = {"kind": "plain", "text": "[1,]", "expect": {"value": [1]}}
    marked = dict.fromkeys(["id", "model", "kind"], MARKUP) | {
        "text": json.dumps([MARKUP], ensure_ascii=False),
        "schema": {"description": MARKUP},
        "expect": {"value": MARKUP},
    }
    log, report = folder / "log", folder / "report.html"
    log.write_text("\n".join(json.dumps(case) for case in [*[plain] * PLAIN, marked]))
    subprocess.run([harness, log, "--html", report], check=True, stdout=subprocess.DEVNULL)
    return report


def a_number_opens_its_replies(page: Page) -> None:
    """A page of them at first, and the rest on demand."""
    page.locator(".overall td > button.right").first.click()
    expect(page.locator("#title")).to_have_text(f"sapwood: {PLAIN} right in log: logged values")
    expect(page.locator("article")).to_have_count(25)
    page.locator("#more").click()
    expect(page.locator("article")).to_have_count(PLAIN)
    expect(page.locator("#more")).to_be_hidden()
    page.keyboard.press("Escape")


def a_bar_opens_replies_that_stay_text(page: Page) -> None:
    """The bar is that of one kind."""
    page.get_by_text("By kind").click()
    page.locator("details[open] .bar button.wrong").first.click()
    assert page.locator("pre.reply").all_text_contents() == [json.dumps([MARKUP], ensure_ascii=False)]
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(2)
    assert page.evaluate("window.ran") is None


def main() -> None:
    """Runs each test, and checks that the page neither failed nor loaded anything."""
    chromium = shutil.which("chromium") or sys.exit("expected `chromium` on the path")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        address = write_report(sys.argv[1], Path(folder)).as_uri()
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests: list[str] = []
        errors: list[str] = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        a_number_opens_its_replies(page)
        a_bar_opens_replies_that_stay_text(page)
        assert requests == [address], requests
        assert not errors, errors
        for screenshot in sys.argv[2:]:
            page.screenshot(path=screenshot)
    print("the page works in Chromium")


if __name__ == "__main__":
    main()
