"""Pages in a real Chromium, which can reach nothing but loopback."""

from contextlib import contextmanager

import pytest

from testbed.servers import program

DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield chromium
        chromium.close()


@contextmanager
def opened(browser, address, viewport=DESKTOP, now=None, **options):
    """A page with every chart drawn. It must ask for nothing else, log no fault, and fit its window."""
    address = address if isinstance(address, str) else address.as_uri()
    # Far from any zone, so that a time on the reader's clock would show.
    context = browser.new_context(viewport=viewport, timezone_id="America/Los_Angeles", locale="de-DE", **options)
    page, requests, faults = context.new_page(), [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    if now:
        page.clock.set_fixed_time(now)
    try:
        page.goto(address)
        settle(page)
        assert page.locator(".plot:visible:not([data-drawn])").count() == 0
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        assert (requests, faults) == ([address], []), (requests, faults)
    finally:
        context.close()


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def text(locator):
    return " ".join(locator.inner_text().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-").split())


def chart(page, section, title=None):
    figures = page.locator(f"#{section} figure")
    if title:
        figures = figures.filter(has=page.locator("figcaption").get_by_text(title, exact=True))
    return figures.first.locator(".plot")


def readout(plot):
    """The title of the values on show, and their text by label."""
    box = plot.locator(".readout")
    rows = [row.locator("span") for row in box.locator("div").all()]
    return text(box.locator("b")), {text(cells.first): text(cells.last) for cells in rows if cells.count()}


def read_at(plot, step):
    for key in ("Home", *["ArrowRight"] * step):
        plot.press(key)
    return readout(plot)


def figure_in(words):
    return float(words.split()[0].replace(",", ""))


def share_painted(plot, colour):
    """The share of a chart's pixels that have exactly this colour of the page's."""
    return plot.locator("canvas").first.evaluate(
        """(canvas, name) => {
            const wanted = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
            const [red, green, blue] = [1, 3, 5].map((at) => parseInt(wanted.slice(at, at + 2), 16));
            let count = 0;
            for (let at = 0; at < pixels.length; at += 4) {
                count += pixels[at] === red && pixels[at + 1] === green && pixels[at + 2] === blue;
            }
            return (4 * count) / pixels.length;
        }""",
        colour,
    )
