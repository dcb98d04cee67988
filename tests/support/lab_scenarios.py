"""JupyterLab test scenarios that run under both ipywidgets 7 and ipywidgets 8."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from helpers import data
from tests.support.chapter import Chapter
from tests.support.jupyterlab import SLIDER_HANDLE_SELECTOR, get_errors
from tests.support.pages import get_loaded_src

UPLOAD_CELL = """from helpers import data, softmax, widgets
widgets.upload(softmax.train(data.load_mnist()[0], epochs=2))"""


def move_chapter_3_sliders(lab):
    """Run chapter 3 up to its sliders, then move η by keyboard and λ by mouse."""
    chapter = Chapter("03-softmax")
    page = lab.run_cells(
        [cell.source for cell in chapter.cells[: chapter.index("sliders") + 1]]
    )
    widget = page.locator(".widget-vbox").last
    image, readouts = widget.locator("img"), widget.locator(".widget-readout")
    handles = widget.locator(SLIDER_HANDLE_SELECTOR)

    def get_pixels():
        get_loaded_src(image)
        return image.evaluate("""(image) => {
            const { naturalWidth: width, naturalHeight: height } = image;
            const canvas = Object.assign(document.createElement("canvas"), { width, height });
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();
        }""")

    def increment_eta():
        handles.nth(0).press("ArrowRight")

    def drag_lambda():
        handles.nth(1).hover()
        page.mouse.down()
        bounds = handles.nth(1).bounding_box()
        page.mouse.move(bounds["x"] + 200, bounds["y"] + 5, steps=5)
        page.mouse.up()

    frames = [get_pixels()]
    for index, move_slider in enumerate([increment_eta, drag_lambda]):
        old_value = readouts.nth(index).inner_text()
        old_src = image.get_attribute("src")
        move_slider()
        expect(readouts.nth(index)).not_to_have_text(old_value)
        expect(image).not_to_have_attribute("src", old_src, timeout=60_000)
        eta, lam = readouts.all_inner_texts()
        expect(widget).to_contain_text(f"η = {eta}, penalty λ = {lam}.", timeout=60_000)
        frames.append(get_pixels())
    assert len(set(frames)) == 3
    assert get_errors(page) == []


def upload_photos(page, test_set, directory):
    """Upload a photo of over 20 MB, invalid files, and one small photo twice."""
    rng = np.random.default_rng(0)
    digit = Image.fromarray(200 - 160 * np.pad(data.squares(test_set.images[0]), 14))
    grey = np.asarray(digit.resize((4800, 4800)))[..., None]
    noise = rng.integers(-12, 12, (4800, 4800, 3), np.int8)
    Image.fromarray(np.uint8(grey + noise)).save(
        directory / "big.jpg", quality=100, subsampling=0
    )
    assert (directory / "big.jpg").stat().st_size > 20e6
    small_photo = data.dress(test_set.images[1], "uneven light", rng)
    (directory / "two.jpg").write_bytes(small_photo)
    (directory / "<i>it'''s.jpg").write_bytes(b"not an image")
    (directory / "empty.jpg").touch()
    with (directory / "oversized.jpg").open("wb") as file:
        file.truncate(201_000_000)

    widget = page.locator(".rd-upload")
    for name, expected_status, image_count in [
        ("big.jpg", "reads as 7, at", 2),
        ("<i>it'''s.jpg", "was not read. Cannot read", 0),
        ("two.jpg", "reads as 2, at", 2),
        ("oversized.jpg", "was not read. The file is over 200 MB", 0),
        ("empty.jpg", "was not read. The file is empty", 0),
        ("two.jpg", "reads as 2, at", 2),
    ]:
        widget.get_by_label("Choose a photo").set_input_files(directory / name)
        expect(widget.get_by_role("status")).to_contain_text(
            f"{name} {expected_status}", timeout=120_000
        )
        expect(widget.locator("img")).to_have_count(image_count)
