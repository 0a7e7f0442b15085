"""Headless Chromium, driven through the DevTools protocol over a pipe. It opens files only."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

# The first is the same engine without the browser around it, and needs a fifth less time.
NAMES = "chromium-headless-shell", "chromium", "chromium-browser"
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
PATIENCE_S = 120

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which cannot start as root, or in most containers
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-dev-shm-usage",
    "--disable-ipc-flooding-protection",  # tests follow links faster than it allows
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    # Each of these starts a process for a page that nobody will see.
    "--disable-features=SpareRendererForSitePerProcess,PreloadTopChromeWebUI,InitialWebUI,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Chromium reads descriptor 3 and writes descriptor 4.
PLUMBING = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    def __init__(self) -> None:
        assert CHROMIUM, "Chromium is not installed"
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={self.profile.name}", "about:blank"]
        self.process = subprocess.Popen(
            ["sh", "-c", PLUMBING, "sh", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread = b""
        self.calls = 0
        self.events: list[dict[str, Any]] = []
        self.spare_targets: list[str] = []  # closed tabs, since a new one costs a process

    def blank_target(self) -> str:
        if self.spare_targets:
            return self.spare_targets.pop()
        return str(self.call("Target.createTarget", url="about:blank")["targetId"])

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, session: str | None = None, **params: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params}
        if session:
            request["sessionId"] = session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def close(self) -> None:
        self.call("Browser.close")
        self.process.communicate(timeout=PATIENCE_S)
        self.profile.cleanup()


class Tab:
    def __init__(self, browser: Browser, size: tuple[int, int] = (1366, 768), dark: bool = False):
        self.browser = browser
        self.target = browser.blank_target()
        browser.call("Target.activateTarget", targetId=self.target)
        attached = browser.call("Target.attachToTarget", targetId=self.target, flatten=True)
        self.session = attached["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])

    def call(self, method: str, **params: Any) -> Any:
        return self.browser.call(method, self.session, **params)

    def events(self, *methods: str) -> list[Any]:
        mine = (e for e in self.browser.events if e.get("sessionId") == self.session)
        return [event["params"] for event in mine if event["method"] in methods]

    def forget_events(self) -> None:
        self.browser.events = [e for e in self.browser.events if e.get("sessionId") != self.session]

    def navigate(self, url: str) -> None:
        self.call("Page.navigate", url=url)
        while not self.events("Page.loadEventFired"):
            self.browser.events.append(self.browser.receive())

    def load(self, page: Path, fragment: str = "") -> None:
        self.navigate(page.resolve().as_uri() + fragment)

    def open(self, page: Path, fragment: str = "") -> None:
        """Returns when the page has been drawn. It is then the global `page`, and its timeline,
        once that has been shown, is `view`."""
        self.load(page, fragment)
        self.run("ready.then(page => { window.page = page; })")
        self.run("void Object.defineProperty(window, 'view', {get: () => page.view})")
        self.run(TWO_FRAMES)

    def run(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def until(self, condition: str) -> None:
        """Waits for a condition, and for the frame that shows it."""
        self.run(f"(async () => {{ while (!({condition})) await {TWO_FRAMES}; }})()")
        self.run(TWO_FRAMES)

    def settle(self) -> None:
        """Waits until the page shows what its address names."""
        self.run(f"{TWO_FRAMES}.then(() => page.shown)")
        self.run(TWO_FRAMES)

    def go(self, fragment: str) -> None:
        self.run(f"location.hash = {json.dumps(fragment)}")
        self.settle()

    def text(self, selector: str) -> str:
        return str(self.run(f"document.querySelector({json.dumps(selector)}).textContent"))

    def mouse(self, kind: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def click_at(self, x: float, y: float) -> None:
        for kind in ("Pressed", "Released"):
            self.mouse(kind, x, y, button="left", clickCount=1)

    def click(self, selector: str) -> None:
        target = f"document.querySelector({json.dumps(selector)})"
        self.run(f"{target}.scrollIntoView({{block: 'nearest'}})")
        box = self.run(f"{target}.getBoundingClientRect().toJSON()")
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.run(TWO_FRAMES)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def complaints(self) -> list[Any]:
        """Everything that the console would show, and any dialog."""
        console = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return self.events(*console, "Page.javascriptDialogOpening")

    def requests(self) -> list[str]:
        urls = (event["request"]["url"] for event in self.events("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]

    def close(self) -> None:
        """Leaves a blank page without a history. What was emulated ends with the session."""
        self.forget_events()
        self.navigate("about:blank")
        self.call("Page.resetNavigationHistory")

        self.browser.call("Target.detachFromTarget", sessionId=self.session)
        self.forget_events()
        self.browser.spare_targets.append(self.target)
