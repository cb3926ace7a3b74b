"""Real browsers, driven through WebDriver, and the dashboard as a reader meets it in one."""

import mimetypes
import shutil
import time
from pathlib import Path
from socketserver import ThreadingMixIn
from urllib.parse import unquote

import pytest

from shadertrial.api import dashboard
from tests.servers import Server

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

SITE = Path("a site é")
SUB_PATH = "/owner/repository/"

_PROGRAMS = {
    "Chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "Firefox": (("firefox-esr", "firefox"), "geckodriver"),
}


def start_browser(name):
    """Both programs are named, so that Selenium fetches nothing."""
    programs, driver = _PROGRAMS[name]
    program = next(filter(None, map(shutil.which, programs)), None)
    if not (program and shutil.which(driver)):
        pytest.skip(f"{name} or {driver} is not installed: see scripts/setup-dev")
    if name == "Firefox":
        options, service, start = webdriver.FirefoxOptions(), webdriver.FirefoxService, webdriver.Firefox
    else:
        options, service, start = webdriver.ChromeOptions(), webdriver.ChromeService, webdriver.Chrome
        options.add_argument("--no-sandbox")  # Chromium's sandbox refuses root, which CI runs as.
        options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--headless")
    options.binary_location, options.enable_bidi = program, True
    return start(options=options, service=service(shutil.which(driver)))


def eventually(observe, wanted=True):
    """Wait until `observe()` gives `wanted`."""
    deadline = time.monotonic() + 20
    while (seen := observe()) != wanted and time.monotonic() < deadline:
        time.sleep(0.03)
    assert seen == wanted


class _WebServer(ThreadingMixIn, Server):
    """A browser opens connections that it may never use, so each has a thread."""

    daemon_threads = True


class Page:
    """The site in one browser, from disk or else served below a path as on GitHub Pages."""

    def __init__(self, browser, served):
        self.browser, self.missing = browser, []
        self._folder = SITE.absolute()
        self._server = _WebServer(self._answer) if served else None
        self.url = self._server.url + SUB_PATH if served else (self._folder / "index.html").as_uri()
        self.resize(1400, 900)

    def _answer(self, path):
        file = self._folder / (unquote(path.removeprefix(SUB_PATH)) or "index.html")
        if not (path.startswith(SUB_PATH) and file.is_file()):
            self.missing.append(path)
            return 404, {}, b""
        kind = "text/javascript" if file.suffix == ".js" else mimetypes.guess_type(file)[0]
        return 200, {"Content-Type": kind, "Cache-Control": "no-store"}, file.read_bytes()

    def close(self):
        self.script("localStorage.clear()")
        self.browser.get("about:blank")
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def build(self, fragment=""):
        dashboard(SITE)
        return self.open(fragment)

    def open(self, fragment=""):
        self.browser.get("about:blank")
        self.browser.get(self.url + fragment)
        self.find("main[class]")
        return self

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.browser.browsing_context.set_viewport(context=self.browser.current_window_handle, viewport=size)

    def script(self, body, *arguments):
        return self.browser.execute_script(body, *arguments)

    def all(self, selector, expression="each.innerText.trim()"):
        """The value of a JavaScript expression for each element that matches."""
        return self.script(f"return [...document.querySelectorAll(arguments[0])].map(each => {expression})", selector)

    def text(self, selector="main"):
        return " ".join(" ".join(self.all(selector)).split())

    def shows(self, selector, texts):
        eventually(lambda: self.all(selector), texts)

    def find(self, selector, text=""):
        """The first element that matches and contains `text`, once there is one."""
        eventually(lambda: any(text in each for each in self.all(selector, "each.textContent")))
        index = next(index for index, each in enumerate(self.all(selector, "each.textContent")) if text in each)
        return self.browser.find_elements("css selector", selector)[index]

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.script("arguments[0].scrollIntoView({block: 'nearest'})", element)
        element.click()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def section(self, title, selector):
        """The texts of what matches within one section of the first page."""
        texts = "return [...arguments[0].parentNode.querySelectorAll(arguments[1])].map(each => each.innerText)"
        return [" ".join(each.split()) for each in self.script(texts, self.find("section > h2", title), selector)]
