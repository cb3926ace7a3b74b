"""The dashboard in real browsers, opened from disk and served below a path."""

import io
import shlex
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from PIL import Image

from shadertrial.api import dashboard
from shadertrial.errors import Error
from shadertrial.records import Element, Mismatch
from shadertrial.results.shards import save_problems
from shadertrial.results.store import Store
from tests.programs import command
from tests.report.browsers import SITE, Keys, Page, eventually, start_browser, webdriver
from tests.stores import (
    AMD_CLANG,
    CRASH,
    QC_CLANG,
    STORE,
    WRONG,
    ci_run,
    everywhere,
    record,
    record_days,
    record_hostile,
    result,
)

NAMES = ".grid tbody a"


@pytest.fixture(scope="module", params=["Chromium", "Firefox"])
def browser(request):
    with start_browser(request.param) as started:
        started.errors = []
        started.script.add_javascript_error_handler(started.errors.append)
        yield started


@pytest.fixture(params=["from disk", "served"])
def page(browser, request):
    """An error in the page, or a request for a file that the site lacks, fails the test."""
    browser.errors.clear()
    page = Page(browser, served=request.param == "served")
    yield page
    page.close()
    assert not browser.errors and not page.missing


served_only = pytest.mark.parametrize("page", ["served"], indirect=True)


@pytest.fixture
def results():
    record_days("Lib/dot.test", everywhere({"QC && Vulkan && Clang": "PPC"}, "PPP"))
    record_days("Lib/cross.test", everywhere({"QC && Vulkan && Clang": "PCC"}, "PPP"))
    record_days("Waves/stale.test", everywhere({"Metal": "xx!"}, "PPP"))
    record_days("Waves/flake.test", {QC_CLANG: "WPW"})
    record_days("Waves/worse.test", {"macOS Metal DXC": "wwc"})
    record_days("Waves/lost.test", {AMD_CLANG: "PPU"})
    record_days("Waves/mended.test", {AMD_CLANG: "WWP"})


def test_it_opens_on_what_broke_last_night(results, page):
    page.build()
    assert page.text("h1").startswith("2 tests newly failing")
    [card] = page.section("New failures", "article")
    for words in (
        CRASH.signature,
        "driver, suspected",
        "2 tests Lib/dot.test new Lib/cross.test On",
        "spread since 2026-01-02",
    ):
        assert words in card
    assert "in run 1003 (2026-01-03), after PASS in run 1002 (2026-01-02) compiler commits c000002..c000003" in card
    listed = {
        "Stale XFAILs": "stale",
        "Flaky": "flake",
        "Changed kind": "worse",
        "Unresolved": "lost",
        "Fixed": "mended",
    }
    for title, test in listed.items():
        assert page.section(title, "a") == [f"Waves/{test}.test"]


@served_only
@pytest.mark.parametrize(
    ("timelines", "before"),
    [
        ({AMD_CLANG: "cccccc", QC_CLANG: "PPPPPC"}, "PASS"),
        ({QC_CLANG: "PWWWWC"}, "FAIL (wrong value)"),
        ({QC_CLANG: "cccccC"}, "XFAIL (crash)"),
        ({QC_CLANG: "-----C"}, "UNSUPPORTED"),
        ({QC_CLANG: "PWPWPC"}, "PASS"),
    ],
)
def test_a_failure_dates_from_when_it_took_its_present_form(page, timelines, before):
    record_days("broke", timelines)
    record_days("older", {QC_CLANG: "PPPFUF"})
    record_days("oldest", {QC_CLANG: "PBBBBB"})
    page.build()
    [card] = page.section("New failures", "article")
    assert "new 2026-01-06" in card and f"1 test broke On {QC_CLANG}" in card and f"after {before} in run 1005" in card
    assert page.section("Older failures", "h3 small") == ["since 2026-01-04", "since 2026-01-02"]


@served_only
def test_a_quiet_night_a_first_run_and_a_runner_that_fell_silent(page):
    record_days("t", {QC_CLANG: "C"})
    assert page.build().text("h1").startswith("1 test failing 1 test on")
    record_days("t", {QC_CLANG: "CCCC"})
    assert page.build().text("h1").startswith("1 test failing, and no new failures")
    assert page.text("#updated").endswith("days old")
    record_days("t", {AMD_CLANG: "P"})
    assert f"{AMD_CLANG}: run 1001" in page.build().text(".gap") and "no new" not in page.text("h1")


@served_only
def test_without_dates_the_latest_run_is_what_is_new(page):
    for day, letters in enumerate(("PC", "WC"), 1):
        record(
            (ci_run("box", day, started=""), [result(*each) for each in zip("ab", ["box"] * 2, letters, strict=True)])
        )
    page.build()
    assert (page.section("New failures", "a"), page.section("Older failures", "a")) == (["a"], ["b"])


@served_only
def test_an_incomplete_run_is_not_shown_as_a_pass(page):
    record_days("a.test", {QC_CLANG: "P"})
    with Store(STORE) as store:
        save_problems(store, "1001", ["<b>shard 2 of 2 is missing"])
    assert "Needs attention" in page.build().text("h1")
    assert "<b>shard 2 of 2 is missing" in page.text("article")


@served_only
def test_each_tile_counts_what_its_grid_lists(results, page):
    page.build()
    assert page.all(".tile strong") == ["2", "4", "1", "1", "1"]
    for label, count in {"Newly": 2, "Changed": 1, "Stale": 1, "Flaky": 1, "Failing": 4}.items():
        page.open().click(".tile", label)
        page.shows("[role=status]", [f"{count} of 7 tests"])
    assert "Waves/lost.test" in page.all(NAMES)


@served_only
def test_a_stale_xfail_has_a_command_that_removes_it(page, capfd):
    Path("it's stale.test").write_text("# XFAIL: QC\n# RUN: true\n", "utf-8")
    record_days("it's stale.test", {QC_CLANG: "x!"})
    record_days("partly.test", {QC_CLANG: "x!", AMD_CLANG: "xx"})
    remove, narrow = page.build().section("Stale XFAILs", ".rows > li")
    assert "Remove the XFAIL" in remove and f"still needed on {AMD_CLANG}" in narrow
    page.click("a", "stale.test")
    command(capfd, *shlex.split(page.find(".stale pre").text)[1:])
    assert "XFAIL" not in Path("it's stale.test").read_text("utf-8")


def test_the_grid_by_keyboard_alone_with_its_filters_in_the_address(results, page):
    page.build().press("/")
    page.find("input:focus")
    page.press("LIB", Keys.TAB * 4, "Q")
    eventually(lambda: page.browser.current_url.partition("#")[2], "/grid?q=LIB&device=QC")
    page.browser.refresh()
    page.shows(NAMES, ["Lib/dot.test", "Lib/cross.test"])
    assert page.all("tbody tr:first-child td") == ["·", "F", "·", "·"]
    page.press("/", Keys.DOWN, Keys.DOWN, Keys.ENTER)
    page.shows("h1", ["Lib/cross.test"])
    page.browser.back()
    assert page.find("input").get_property("value") == "LIB"


@served_only
def test_filters_ignore_case_and_an_unknown_one_is_no_all_clear(results, page):
    page.build("#/grid?device=qc&show=FAILING")
    assert page.all("select", "each.value") == ["failing", "", "", "QC"]
    assert (len(page.all(NAMES)), page.all(".notice")) == (3, [])
    for unknown in ("device=Adreno", "api=<b>", "show=constructor", "vendor=QC"):
        assert f"“{unknown}” is unknown" in page.open(f"#/grid?{unknown}").text(".notice")
        assert page.all("[role=status]") == ["7 of 7 tests"]
    assert "No configuration fits" in page.open("#/grid?device=QC&api=Metal").text() and "0 of" not in page.text()


@served_only
def test_every_configuration_is_under_some_device(results, page):
    record_days("Lib/dot.test", {"box": "PPP"})
    devices = page.build("#/grid").all("[name=device] option", "each.value")
    columns = {device: page.open(f"#/grid?device={device}").all("thead span") for device in devices}
    assert columns["macOS"] == ["macOS Metal Clang", "macOS Metal DXC"]
    assert sorted(columns.pop("")) == sorted(name for names in columns.values() for name in names)


@served_only
def test_the_search_finds_causes_on_the_chosen_configurations(results, page):
    page.build("#/grid?q=access_violation")
    assert page.all(NAMES) == ["Lib/dot.test", "Lib/cross.test", "Waves/worse.test"]
    assert set(page.all(".cause")) == {CRASH.signature}
    assert page.open("#/grid?q=gpu.dll&device=macOS").all(NAMES) == ["Waves/worse.test"]
    assert page.open("#/grid?q=cross+driver,+suspected").all(NAMES) == ["Lib/cross.test"]


def test_back_returns_to_the_place_in_a_long_grid(page):
    record((ci_run("box"), [result(f"t{number:03}", "box", "Px"[number == 199]) for number in range(200)]))
    page.build("#/grid")
    while (count := len(page.all(NAMES))) < 200:
        page.all(".frame", "each.scrollTo(0, 1e6)")
        eventually(lambda count=count: len(page.all(NAMES)) > count)
    page.all(".frame", "each.scrollTo(0, 1e6)")
    scrolled = page.all(".frame", "Math.round(each.scrollTop)")
    page.click("a", "t199")
    page.find("article", "under an XFAIL")
    page.browser.back()
    page.shows("a:focus", ["t199"])
    assert page.all(".frame", "Math.round(each.scrollTop)") == scrolled != [0]


def test_back_forward_and_a_reload_keep_opened_lists_the_scrolling_and_the_focus(page):
    record((ci_run(QC_CLANG), [result(f"a/long/folder/t{number:03}", QC_CLANG, "C") for number in range(150)]))
    page.resize(700, 500)
    page.build().click("button", "147 more")
    page.script("arguments[0].scrollIntoView({block: 'center'})", page.find("a", "t120"))
    scrolled = page.script("return Math.round(scrollY)")
    page.click("a", "t120")
    page.click("summary", "Bug report")
    for move in (page.browser.back, page.browser.refresh):
        move()
        page.shows("a:focus", ["a/long/folder/t120"])
        assert page.script("return Math.round(scrollY)") == scrolled > 0
    page.browser.forward()
    page.find("details[open]", "Bug report")
    page.click("nav a", "Needs attention")
    page.find("button", "147 more")


@served_only
@pytest.mark.parametrize("width", [700, 960, 1400])
def test_names_are_whole_and_stay_in_view(page, width):
    for name in ("Gather", "GatherCmp"):
        test = f"Feature/Textures/Vk.SampledTexture2D/Vk.SampledTexture2D.{name}.test.yaml"
        record_days(test, everywhere({"QC": "PC"}, "PP"))
    page.resize(width, 800)
    page.build()
    whole = """{
        const range = document.createRange(), cell = each.getBoundingClientRect();
        range.selectNodeContents(each);
        const text = range.getBoundingClientRect();
        return text.left >= 0 && text.right <= Math.min(cell.right, innerWidth) + 1;
    }"""
    for fragment, names in {"#/": "dd", "#/grid": "tbody th", f"#/test?name={test}": "h1, tbody th"}.items():
        page.open(fragment).all(".frame", "each.scrollTo(1e6, 0)")
        assert set(page.all(names, whole)) == {True}
        assert page.script("return document.documentElement.scrollWidth <= innerWidth")


@served_only
def test_history_links_to_the_last_good_run_and_the_first_bad_one(page):
    for day, letter in enumerate("PPWWC", 1):
        record((ci_run(QC_CLANG, day, url=f"https://ci.invalid/{day}"), [result("t", QC_CLANG, letter)]))
    page.build("#/test?name=t")
    notes = page.all(".note:has(a)", "[each.firstChild.textContent, each.querySelector('a').href]")
    days = {"last good": 2, "first bad": 3, "last FAIL (wrong value)": 4, "as now since": 5}
    assert dict(notes) == {words: f"https://ci.invalid/{day}" for words, day in days.items()}
    assert "compiler commits c000002..c000003" in page.text(".history")


def test_a_tests_page_has_text_to_copy(results, page):
    page.build()
    for title, words in {"XFAIL line": "# XFAIL: QC && Vulkan && Clang", "Bug report": "# [QC][Vulkan][Clang]"}.items():
        page.open("#/test?name=Lib/dot.test").click(f"[title='Copy: {title}']")
        page.find("button", "Copied")
        paste = (Keys.COMMAND if sys.platform == "darwin" else Keys.CONTROL) + "v"
        page.open("#/grid").find("input").send_keys(paste)
        assert words in page.find("input").get_property("value")


def wrong_values(value, buffers=1, listed=1, differing=1):
    elements = tuple(Element(index, 1, value) for index in range(listed))
    mismatch = Mismatch(format="Int32", elements=elements, differing=differing, length=1000)
    return replace(WRONG, mismatches=tuple(replace(mismatch, buffer=f"B{number}") for number in range(buffers)))


@served_only
def test_nothing_is_left_out_without_a_word(page):
    record((ci_run("box"), [result("t", "box", "F", outcome=wrong_values(7, buffers=12, listed=64, differing=100))]))
    page.build("#/test?name=t").click("button", "8 more")
    assert len(page.all(".elements")) == 12
    page.click("button", "56 more")
    assert page.all(".elements tbody", "each.rows.length")[0] == 64
    assert page.all("tfoot")[0] == "Only the first 64 of the 100 are listed."
    assert "Also wrong: B3, B4, B5, and 6 more." in page.all("pre", "each.textContent")[-1]


@served_only
def test_each_device_is_shown_with_its_own_values(page):
    values = {QC_CLANG: 777, AMD_CLANG: 888, "Windows Vulkan AMD DXC": 888}
    record(*((ci_run(name), [result("t", name, "F", outcome=wrong_values(value))]) for name, value in values.items()))
    page.build("#/test?name=t")
    blocks = "li:has(> .sample)"
    actual = page.all(blocks, "Number(each.querySelector('td:nth-child(3)').innerText)")
    names = page.all(blocks, "[...each.querySelectorAll('dd li')].map(name => name.innerText)")
    assert {name: value for own, value in zip(names, actual, strict=True) for name in own} == values
    assert all(words in page.all("pre", "each.textContent")[-1] for words in (" 777 ", " 888 ", "is different on"))


def png(*pixels):
    image, file = Image.new("RGB", (4, 2)), io.BytesIO()
    for pixel in pixels:
        image.putpixel(pixel, (0, 9, 0))
    image.save(file, "PNG")
    return file.getvalue()


def test_differing_elements_and_an_image_diff(page):
    mismatches = (
        Mismatch(format="Float32", elements=(Element(3, 0x3F800000, 0x3F800002),), differing=1, length=4),
        Mismatch(format="PNG", expected=png(), actual=png((2, 1))),
        Mismatch(format="PNG", expected=b"<svg onload=alert(1)>", actual=png()),
    )
    record((ci_run("box"), [result("t", "box", "F", outcome=replace(WRONG, mismatches=mismatches))]))
    page.build("#/test?name=t")
    assert page.all(".elements td") == ["[3]", "1", "1.0000002", "0x3f800000", "0x3f800002", "2"]
    eventually(lambda: page.all("img", "each.naturalWidth"), [4, 4, 4])
    with Image.open(SITE / page.find("[alt='Difference image']").get_dom_attribute("src")) as image:
        assert [(x, y) for x in range(4) for y in range(2) if len(set(image.getpixel((x, y)))) > 1] == [(2, 1)]


@served_only
def test_hostile_text_stays_text(page):
    record_hostile()
    page.build()
    for link, view in (("nav a", "attention"), ("[data-view=grid]", "grid"), ("a.test", "test")):
        page.click(link)
        page.find(f".{view}-view", "<img src=x onerror=window.pwned=1></script>")
        assert not page.all("main :is(img, script, [href^=javascript])")
    assert "<script>window.pwned=1</script>" in page.all("pre", "each.textContent")[0]
    assert page.script("return window.pwned") is None


@served_only
def test_a_made_up_address_still_gives_a_page(results, page):
    page.build()
    for fragment in ("#/test?name=<b>", "#/grid?show=constructor&api=%", "#/constructor", "#%"):
        [heading] = page.open(fragment).all("h1", "each.textContent")
        assert "could not" not in heading


def test_data_that_does_not_load_is_reported(page):
    record_days("t", {"box": "F"})
    page.build()
    overview = SITE / "data" / "overview.js"
    next(path for path in (SITE / "data").iterdir() if path != overview).unlink()
    assert "did not load" in page.open("#/test?name=t").text(".notice")
    for damage in (lambda: overview.write_bytes(overview.read_bytes()[:99]), overview.unlink):
        damage()
        page.browser.refresh()
        page.shows("h1", ["The results did not load"])
    page.browser.errors.clear()
    page.missing.clear()


def brightness(page):
    return int(page.all("body", "getComputedStyle(each).backgroundColor")[0][4:].split(",")[0])


def test_the_chosen_theme_outlasts_a_reload(page):
    record_days("t", {"box": "F"})
    assert brightness(page.build()) > 200
    page.click("button", "Use dark theme")
    page.browser.refresh()
    assert brightness(page) < 50
    page.click("button", "Use light theme")
    assert brightness(page.open("#/grid")) > 200


@served_only
def test_the_theme_follows_the_system_until_one_is_chosen(page):
    record_days("t", {"box": "F"})
    page.build()
    if not isinstance(page.browser, webdriver.Chrome):
        pytest.skip("only Chromium can change the system's theme while it runs")
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": dark})
    try:
        assert brightness(page) < 50
        page.click("button", "Use light theme")
        assert brightness(page) > 200
    finally:
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_a_rebuild_clears_its_own_old_files_and_nobody_elses(results):
    dashboard(SITE)
    (SITE / "data" / "mine.js").touch()
    record_days("new", {"box": "F"})
    dashboard(SITE)
    assert len(list((SITE / "data").iterdir())) == 3
    (SITE / "index.html").write_text("my page", "utf-8")
    with pytest.raises(Error, match="would overwrite index"):
        dashboard(SITE)


@served_only
@pytest.mark.parametrize(("other", "headline"), [("P-", "No test ran"), ("PP", "Needs attention")])
def test_skipping_everything_is_no_all_clear(page, capfd, other, headline):
    record_days("a.test", {QC_CLANG: "P-", AMD_CLANG: other})
    page.build()
    assert page.text("h1").startswith(headline) and QC_CLANG in page.text(".gap")
    assert ("no test ran" in command(capfd, "matrix", "--run", "latest")[1]) == (other == "P-")
