"""The dashboard, opened from disk in a real browser."""

import io
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from PIL import Image

from shadertrial.api import dashboard
from shadertrial.errors import Error
from shadertrial.records import Element, Mismatch
from shadertrial.results.shards import save_problems
from shadertrial.results.store import Store
from tests.stores import CRASH, QC_CLANG, STORE, WRONG, ci_run, everywhere, record, record_days, record_hostile, result

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

SITE = Path("a site é")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Builds the site and opens it. Any error in the page, or request that leaves the disk, fails the test."""
    context, complaints = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]), []
    page = context.new_page()
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))

    def open_site(fragment=""):
        page.goto(dashboard(SITE).absolute().as_uri() + fragment)
        return page

    yield open_site
    context.close()
    assert not complaints


@pytest.fixture
def results():
    record_days("Lib/dot.test", everywhere({"QC && Vulkan && Clang": "PPC"}, "PPP"))
    record_days("Lib/cross.test", everywhere({"QC && Vulkan && Clang": "PCC"}, "PPP"))
    record_days("Waves/stale.test", everywhere({"Metal": "xx!"}, "PPP"))
    record_days("Waves/flake.test", {QC_CLANG: "WPW"})
    record_days("Waves/worse.test", {"macOS Metal DXC": "wwc"})


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_it_opens_on_what_needs_attention(results, visit):
    page = visit()
    cards = section(page, "Failing tests").locator("article")
    expect(cards).to_have_count(1)
    for words in (CRASH.signature, "driver, suspected", "2 tests", "QC && Vulkan && Clang", "since 2026-01-02"):
        expect(cards).to_contain_text(words)
    for title, test in {"Stale XFAILs": "stale", "Flaky": "flake", "Changed kind": "worse"}.items():
        expect(section(page, title).get_by_role("link")).to_have_text([f"Waves/{test}.test"])


def test_an_incomplete_run_is_not_shown_as_a_pass(visit):
    record_days("a.test", {QC_CLANG: "P"})
    with Store(STORE) as store:
        save_problems(store, "1001", ["<b>shard 2 of 2 is missing"])
    page = visit()
    expect(page.locator("h1")).to_contain_text("Needs attention")
    expect(page.locator("article")).to_contain_text("<b>shard 2 of 2 is missing")


def test_the_grid_by_keyboard_alone_with_its_filters_in_the_address(results, visit):
    page = visit()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("LIB")
    page.get_by_label("Device").select_option("QC")
    assert page.url.endswith("#/grid?q=LIB&device=QC")
    page.reload()
    expect(page.locator("tbody th")).to_have_text(["Lib/cross.test", "Lib/dot.test"])
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["·", "F", "·", "·"])
    for key in ("/", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Lib/dot.test")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("LIB")


def test_a_long_grid_grows_as_it_is_scrolled_and_every_test_has_its_page(visit):
    record((ci_run("box"), [result(f"t{number:03}", "box", "Px"[number == 199]) for number in range(200)]))
    page = visit("#/grid")
    while (count := page.locator("tbody tr").count()) < 200:
        page.locator("tbody tr").last.scroll_into_view_if_needed()
        expect(page.locator("tbody tr")).not_to_have_count(count)
    page.get_by_role("link", name="t199").click()
    expect(page.locator("article")).to_contain_text("under an XFAIL")


def test_a_tests_page_has_its_history_and_text_to_copy(results, visit):
    page = visit("#/test?name=Lib/dot.test")
    expect(page.locator(".history tbody tr").first).to_contain_text("compiler commits c000002..c000003")
    for title, words in {"XFAIL line": "# XFAIL: QC && Vulkan && Clang", "Bug report": "# [QC][Vulkan][Clang]"}.items():
        button = page.get_by_title(f"Copy: {title}")
        button.click()
        expect(button).to_have_text("Copied")
        assert words in page.evaluate("navigator.clipboard.readText()")


def png(*pixels):
    image, file = Image.new("RGB", (4, 2)), io.BytesIO()
    for pixel in pixels:
        image.putpixel(pixel, (0, 9, 0))
    image.save(file, "PNG")
    return file.getvalue()


def test_differing_elements_and_an_image_diff(visit):
    mismatches = (
        Mismatch(format="Float32", elements=(Element(3, 0x3F800000, 0x3F800002),), differing=1, length=4),
        Mismatch(format="PNG", expected=png(), actual=png((2, 1))),
        Mismatch(format="PNG", expected=b"<svg onload=alert(1)>", actual=png()),
    )
    record((ci_run("box"), [result("t", "box", "F", outcome=replace(WRONG, mismatches=mismatches))]))
    page = visit("#/test?name=t")
    expect(page.locator(".elements td")).to_have_text(["[3]", "1", "1.0000002", "0x3f800000", "0x3f800002", "2"])
    expect(page.locator("img")).to_have_count(3)
    difference = page.get_by_alt_text("Difference image")
    expect(difference).to_have_js_property("naturalWidth", 4)
    with Image.open(SITE / difference.get_attribute("src")) as image:
        assert [(x, y) for x in range(4) for y in range(2) if len(set(image.getpixel((x, y)))) > 1] == [(2, 1)]


def test_hostile_text_stays_text(visit):
    record_hostile()
    page = visit()
    for link in (None, page.get_by_role("link", name="All tests"), page.locator("a.test")):
        if link:
            link.click()
        expect(page.locator("main")).to_contain_text("<img src=x onerror=window.pwned=1></script>")
    expect(page.locator("pre").first).to_contain_text("<script>window.pwned=1</script>")
    assert page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert page.evaluate("window.pwned") is None


@pytest.mark.parametrize("fragment", ["#/test?name=<b>", "#/grid?show=constructor&api=%", "#/constructor", "#%"])
def test_a_made_up_address_still_gives_a_page(results, visit, fragment):
    expect(visit(fragment).locator("h1")).to_have_count(1)


def test_light_and_dark(results, visit):
    page = visit()

    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button", name="Use light theme").click()
    assert brightness() > 200


def test_a_rebuild_clears_its_own_old_files_and_nobody_elses(results):
    dashboard(SITE)
    (SITE / "data" / "mine.js").touch()
    record_days("new", {"box": "F"})
    dashboard(SITE)
    assert len(list((SITE / "data").iterdir())) == 3
    (SITE / "index.html").write_text("my page", "utf-8")
    with pytest.raises(Error, match="would overwrite index"):
        dashboard(SITE)
