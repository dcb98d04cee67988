"""Capture screenshots of the drawing pad and the playground for the PDF."""

from pathlib import Path
from threading import Thread

from playwright.sync_api import Browser, Locator, Page

from tools.sphinx.server import create_server

WIDGET_SELECTOR = ".rd-playground, .rd-pad:not(.rd-playground *)"
SAMPLE_DIGIT = 3
PLAYGROUND_PRESET, TRAINING_STEPS = "the-spirals", 600
PAD_CAPTION = (
    f"The drawing pad, reading a {SAMPLE_DIGIT} from MNIST. "
    "On the site, you draw the digit."
)
PLAYGROUND_CAPTION = (
    "The playground, learning the spirals. On the site, it trains as you watch."
)
HAS_REACHED_STEP_SCRIPT = """(steps) =>
    Number(document.querySelector(".rd-numbers dd").textContent.replaceAll(",", "")) >= steps"""


def _load_pad_sample(pad: Locator) -> None:
    pad.get_by_role("button", name=f"Sample {SAMPLE_DIGIT}").click()
    pad.locator(".rd-best").first.wait_for()
    pad.page.mouse.move(0, 0)


def _train_playground(page: Page) -> None:
    page.locator(".rd-play").click()
    page.wait_for_function(HAS_REACHED_STEP_SCRIPT, arg=TRAINING_STEPS)
    page.locator(".rd-play").click()
    page.locator(".rd-state", has_text="Paused").wait_for()


def capture_widgets(
    browser: Browser, site: Path, output_directory: Path, docname: str
) -> list[tuple[Path, str]]:
    """Return a screenshot's path and a caption for each widget in the page `docname`."""
    screenshots = []
    with (
        create_server(site) as server,  # Pyodide does not load under file://
        browser.new_page(device_scale_factor=2, color_scheme="light") as page,
    ):
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.set_default_timeout(180_000)
            page.set_viewport_size({"width": 1400, "height": 1200})
            origin = f"http://127.0.0.1:{server.server_port}"
            page.goto(f"{origin}/{docname}.html#{PLAYGROUND_PRESET}")
            page.add_style_tag(
                content=".bd-header-article, #pst-back-to-top, .rd-share "
                "{ display: none !important; }"
            )
            for index, widget in enumerate(page.locator(WIDGET_SELECTOR).all()):
                if widget.locator(".rd-play").count():
                    _train_playground(page)
                    caption = PLAYGROUND_CAPTION
                else:
                    _load_pad_sample(widget)
                    caption = PAD_CAPTION
                path = output_directory / f"{Path(docname).name}-{index}.png"
                widget.screenshot(path=path)
                screenshots.append((path, caption))
        finally:
            server.shutdown()
    return screenshots
