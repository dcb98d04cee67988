"""The drawing pad: against Python, standalone, on the built site and in JupyterLab."""

import json
from dataclasses import replace
from string import ascii_uppercase

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from scipy import ndimage

from helpers import backprop, checkpoint, convnet, data, network
from helpers.data.photos.strokes import measure_stroke_width
from helpers.initialise import initial_params
from helpers.model import Model
from helpers.widgets.assets import read_static_file
from helpers.widgets.pad import CANVAS_SIZE, quantise_model, render_pad_html
from tests.support.drawing import (
    STROKES,
    draw_strokes,
    get_canvas,
    locate_strokes,
    sample_arc,
)
from tests.support.pages import PHONE

PAD_PAGES = ["book/00-welcome.html", "book/11-your-handwriting.html"]
PAGE_HEAD = (
    '<meta name="viewport" content="width=device-width">'
    '<meta name="color-scheme" content="light dark">'
    "<style>html { color: CanvasText; background: Canvas; }</style>"
)


def expect_prediction(pad, digit):
    expect(pad.get_by_role("status")).to_contain_text(f"Neural network reads {digit},")
    expect(pad.locator("b").last).to_have_text(str(digit))


def read_alpha(canvas):
    """Return a canvas's alpha channel (h, w), in 0..1."""
    rows = canvas.evaluate(
        """c => [...Array(c.height).keys()].map(i => c.getContext("2d")
            .getImageData(0, i, c.width, 1).data.filter((_, n) => n % 4 == 3).join(" "))"""
    )
    return np.loadtxt(rows, ndmin=2) / 255


def read_alphas(canvases):
    """Return each canvas's flat alpha channel (h * w,), in 0..1."""
    rows = canvases.evaluate_all(
        """canvases => canvases.map(c => c.getContext("2d")
            .getImageData(0, 0, c.width, c.height)
            .data.filter((_, n) => n % 4 == 3).join(" "))"""
    )
    return [np.loadtxt([row]) / 255 for row in rows]


def expect_in_viewport(*elements):
    """Assert that each element is inside the viewport, with its centre not obscured."""
    for element in elements:
        expect(element).to_be_in_viewport(ratio=0.99)
        assert element.evaluate(
            """e => { const {x, y, width, height} = e.getBoundingClientRect();
                const top = document.elementFromPoint(x + width / 2, y + height / 2);
                return e.contains(top); }"""
        )


def get_phone_options(width, height):
    return PHONE | {"viewport": {"width": width, "height": height}}


@pytest.fixture(scope="module")
def models(mnist):
    train = mnist[0][:20_000]
    linear = network.train(train, hidden=(), epochs=2, shift=0)
    return linear, network.train(train, hidden=(128,), epochs=6)


@pytest.fixture(scope="module")
def conv_model(mnist):
    architecture = {"convolutions": [(6, 2, 16), (4, 2, 40)], "hidden": (128,)}
    return convnet.train(
        mnist[0][:6000], epochs=1, batch_size=32, distort=0, **architecture
    )


@pytest.fixture
def open_url(browser):
    """A function that opens a URL. Teardown fails if the page raised an error."""
    pages, errors = [], []

    def create_page(url, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(url)
        return page

    yield create_page
    for page in pages:
        page.close()
    # The theme raises the THEBE_JS_URL error.
    assert [error for error in errors if "THEBE_JS_URL" not in error] == []


@pytest.fixture
def open_pad(open_url, tmp_path):
    """A function that opens HTML from a file, and returns a locator for its pads."""

    def open_html(html, **options):
        file = tmp_path / "pad.html"
        file.write_bytes(f'<!doctype html><meta charset="utf-8">{html}'.encode())
        return open_url(file.as_uri(), **options).locator(".rd-pad")

    return open_html


@pytest.fixture(scope="module")
def maths_page(browser):
    """A blank page with pad-maths.js loaded."""
    with browser.new_page() as page:
        page.add_script_tag(content=read_static_file("pad-maths.js"))
        yield page


def test_js_fit_and_centre_match_python(maths_page, mnist):
    rng = np.random.default_rng(0)
    corner_image = np.full((30, 30), 0.001)  # its centring offset must be clipped
    corner_image[0, -1] = 1
    images = [
        corner_image,
        corner_image.T,
        *data.squares(mnist[1].images[:30]).astype(float),
    ]
    for shape in [(1, 70), (70, 1), (3, 2), (40, 21), *rng.integers(2, 70, (20, 2))]:
        images.append(np.pad(rng.random(shape) ** 4, rng.integers(0, 9, (2, 2))))
    for image in images:
        height, width = image.shape
        actual = maths_page.evaluate(
            "image => [...centreByMass(fitInBox(image)).values]",
            {"height": height, "width": width, "values": image.ravel().tolist()},
        )
        expected = data.centre_by_mass(data.fit_in_box(image))
        np.testing.assert_allclose(actual, expected.ravel(), atol=1e-6)


def run_js_forward(maths_page, model, X):
    """Return pad-maths.js's hidden activations, scores and probabilities for X."""
    results = maths_page.evaluate(  # JSON strings serialise much faster than arrays
        """([encoded, images]) => { const model = decodeModel(encoded);
            return JSON.stringify(JSON.parse(images).map(x => runForward(model, x))
                .map(r => [...r.hidden, r.scores, r.probabilities].map(a => [...a]))); }""",
        [quantise_model(model), str(X.tolist())],
    )
    return [np.array(layer) for layer in zip(*json.loads(results), strict=True)]


@pytest.mark.parametrize(
    ("hidden", "activation", "output"),
    [
        ((), "sigmoid", "softmax"),
        ((), "sigmoid", "sigmoid"),
        ((25,), "sigmoid", "sigmoid"),
        ((30, 7), "tanh", "softmax"),
        ((20, 20, 20), "relu", "softmax"),
    ],
)
def test_js_dense_layers_match_python(maths_page, mnist, hidden, activation, output):
    rng = np.random.default_rng(0)
    params = initial_params((784, *hidden, 10), "he", 0)
    model = Model(
        [p + rng.normal(0, 0.05, p.shape) for p in params], activation, output
    )
    X = mnist[1].images[:10]
    A, Z = backprop.forward(model.params, X, activation)
    expected = [*A[1:], Z, model.probabilities(X)]
    for actual, layer in zip(
        run_js_forward(maths_page, model, X), expected, strict=True
    ):
        np.testing.assert_allclose(actual, layer, atol=1e-3)


def create_random_convnet(side, convolutions, hidden, classes=10, activation="relu"):
    rng = np.random.default_rng(0)
    model = convnet.initial_model(side, convolutions, hidden, classes)
    params = [p + rng.normal(0, 0.02, p.shape) for p in model.params]
    return replace(model, params=params, activation=activation)


@pytest.mark.parametrize(
    "architecture",
    [
        (28, convnet.CONVOLUTIONS, (128,)),
        (28, [(5, 3, 1)], (), 2),  # the stride does not divide the size
        (28, [(3, 1, 4), (1, 2, 6), (13, 1, 5)], (9, 7), 26, "tanh"),  # down to 1x1
        (20, [(5, 2, 3), (2, 3, 7)], (12,), 10, "sigmoid"),
    ],
)
def test_js_convolutions_match_python(maths_page, mnist, architecture):
    model, X = create_random_convnet(*architecture), mnist[1].images[:4]
    actual = run_js_forward(maths_page, model, X)
    X = data.shrink(X) if model.side == 20 else X
    assert [layer.shape[1] for layer in actual[:-1]] == list(model.sizes[1:])
    for layer, maps in zip(actual, model.feature_maps(X), strict=False):
        np.testing.assert_allclose(layer.reshape(maps.shape), maps, atol=1e-3)
    np.testing.assert_allclose(actual[-2], model.scores(X), atol=1e-3)
    np.testing.assert_allclose(actual[-1], model.probabilities(X), atol=1e-3)


def test_js_downsamples_input_for_dense_20x20_model(maths_page, mnist):
    model, X = Model(initial_params((400, 20, 10), "he", 0)), mnist[1].images[:4]
    scores = run_js_forward(maths_page, model, X)[-2]
    np.testing.assert_allclose(scores, model.scores(data.shrink(X)), atol=1e-3)


def test_rendered_feature_maps_match_python(open_pad, models, conv_model):
    small_model = create_random_convnet(
        20, [(5, 2, 3), (2, 3, 7)], (), activation="tanh"
    )
    names = ["Dense", "Best", "<i>20x20</i>"]
    html = PAGE_HEAD + render_pad_html(models[1], conv_model, small_model, names=names)
    pad = open_pad(html, color_scheme="dark")
    draw_strokes(pad, 2)
    expect(pad.get_by_role("status")).to_contain_text("Best reads 2,")
    x = data.centre_by_mass(data.fit_in_box(read_alpha(get_canvas(pad)))).ravel()
    confidence = pad.locator("b").nth(1).get_attribute("data-confidence")
    assert abs(int(confidence[:-1]) - 100 * conv_model.probabilities(x).max()) < 0.6
    for model, name, image in [
        (conv_model, names[1], x),
        (small_model, names[2], data.shrink(x)),
    ]:
        group = pad.get_by_role("group", name=f"{name}: feature maps")
        for n, A in enumerate(model.feature_maps(image), 1):
            label = f"Convolution {n}: {A.shape[2]} maps of {len(A)}×{len(A)}."
            actual = read_alphas(group.get_by_role("img", name=label).locator("canvas"))
            expected = np.abs(A).reshape(-1, A.shape[2]).T / np.abs(A).max()
            np.testing.assert_allclose(np.square(actual), expected, atol=2 / 255)
    assert Axe().run(pad.page, context=".rd-pad").response["violations"] == []
    pad.get_by_role("button", name="Clear").click()
    assert not any(map(np.any, read_alphas(pad.locator(".rd-maps canvas"))))


def test_canvas_and_feature_maps_fit_phone_viewport(open_pad, models, conv_model):
    html = f"{PAGE_HEAD}<style>body {{ margin: 48px 14px; }}</style>"  # as in the book
    pad = open_pad(
        html + render_pad_html(models[1], conv_model), **get_phone_options(360, 640)
    )
    draw_strokes(pad, 5, "touch", scroll=None)
    expect(pad.get_by_role("status")).to_contain_text("Convolutional network reads 5,")
    expect_in_viewport(get_canvas(pad), *pad.locator(".rd-answer, .rd-maps").all())
    maps = pad.locator(".rd-maps canvas")
    zooms = maps.evaluate_all("maps => maps.map(c => c.clientWidth / c.width)")
    assert len(zooms) == 16 + 40 and min(zooms) >= 2
    assert pad.evaluate("pad => pad.scrollWidth <= pad.clientWidth")


def test_js_predictions_match_python_for_trained_models(
    maths_page, mnist, models, conv_model
):
    X = mnist[1].images[:200]
    for model in [*models, conv_model]:
        P = run_js_forward(maths_page, model, X)[-1]
        np.testing.assert_allclose(P, model.probabilities(X), atol=1e-3)
        np.testing.assert_array_equal(P.argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("is_centred", [True, False])
def test_rendered_input_activations_and_scores_match_python(
    open_pad, models, is_centred
):
    pad = open_pad(render_pad_html(*models))
    draw_strokes(pad, 2, scale=0.6, offset=(0.4, 0))
    expect_prediction(pad, 2)
    previous_status = pad.get_by_role("status").text_content()
    if not is_centred:
        pad.get_by_role("switch").uncheck()
        expect(pad.get_by_role("status")).not_to_have_text(previous_status)

    image = read_alpha(get_canvas(pad))
    resized_image = image.reshape(28, CANVAS_SIZE // 28, 28, -1).mean(axis=(1, 3))
    x = (
        data.centre_by_mass(data.fit_in_box(image)) if is_centred else resized_image
    ).ravel()
    np.testing.assert_allclose(
        read_alpha(pad.locator(".rd-input")).ravel(), x, atol=1 / 255
    )
    for model, panel in zip(models, pad.locator(".rd-model").all(), strict=True):
        cells = [float(t.rstrip("%")) for t in panel.locator("td").all_inner_texts()]
        np.testing.assert_allclose(cells[::2], model.scores(x), atol=0.06)
        np.testing.assert_allclose(cells[1::2], 100 * model.probabilities(x), atol=0.6)
    hidden = backprop.forward(models[1].params, x[None], "relu")[0][1][0]
    actual = read_alpha(pad.locator(".rd-layer")).ravel()
    np.testing.assert_allclose(actual, hidden / hidden.max(), atol=1 / 255)


def test_prediction_updates_on_move_and_status_on_pointer_up(open_pad, models):
    pad = open_pad(render_pad_html(*models))
    mouse, [stroke] = pad.page.mouse, locate_strokes(pad, 7)
    mouse.move(*stroke[0])
    assert not read_alpha(pad.locator(".rd-input")).any()  # hovering draws nothing
    mouse.down()
    for point in stroke[1:]:
        mouse.move(*point, steps=5)
    expect(pad.locator("b").last).to_have_text("7")
    expect(pad.get_by_role("status")).to_be_empty()
    mouse.up()
    expect_prediction(pad, 7)

    pad.get_by_role("button", name="Clear").click()
    expect(pad.locator("b")).to_have_text(["?", "?"])
    expect(pad.get_by_role("status")).to_have_text("The pad is clear.")
    assert not any(read_alpha(canvas).any() for canvas in pad.locator("canvas").all())


def test_pointer_up_outside_canvas_ends_stroke(open_pad, models):
    pad = open_pad(render_pad_html(*models))
    draw_strokes(pad, 1, scale=2, offset=(-0.5, -0.2))
    expect_prediction(pad, 1)
    get_canvas(pad).hover(position={"x": 20, "y": 20})
    assert not read_alpha(get_canvas(pad))[:, :100].any()  # the stroke has ended


def test_stroke_width_matches_mnist_and_holes_remain_at_any_scale(
    open_pad, models, mnist
):
    widths = [measure_stroke_width(a) for a in data.squares(mnist[1].images[:300])]
    min_width, max_width = np.percentile(widths, [20, 80])
    pad = open_pad(render_pad_html(*models))
    for scale in [1.4, 0.15, 0.4]:  # the pen radius must reset after a large digit
        for digit, hole_count in [(8, 2), (9, 1)]:
            draw_strokes(pad, digit, scale=scale, offset=np.full(2, 0.5 - scale / 2))
            expect_prediction(pad, digit)
            x = read_alpha(pad.locator(".rd-input"))
            assert min_width < measure_stroke_width(x) < max_width
            assert ndimage.label(x < 0.2)[1] == 1 + hole_count
            pad.get_by_role("button", name="Clear").click()


def test_rasterisation_is_independent_of_stroke_order(open_pad, models):
    pad, images = open_pad(render_pad_html(*models)), []
    strokes = [[(0.1, 0.1)], [(0.3, 0.25), (0.36, 0.25)], *STROKES[7]]
    for order in [strokes, strokes[::-1]]:
        draw_strokes(pad, order)
        pad.get_by_role("switch").click()  # forces a repaint
        expect(pad.get_by_role("status")).to_contain_text("reads")
        images.append(read_alpha(get_canvas(pad)))
        pad.get_by_role("button", name="Clear").click()
    assert images[0][42, 42] == 1  # a tap leaves a dot
    np.testing.assert_array_equal(*images)


@pytest.mark.parametrize("pointer_type", ["mouse", "touch"])
def test_stroke_replaces_sample_and_extends_drawing(open_pad, models, pointer_type):
    pad = open_pad(render_pad_html(*models), has_touch=True)
    draw_strokes(pad, 3, pointer_type)
    expect_prediction(pad, 3)
    expected = read_alpha(get_canvas(pad))
    pad.get_by_role("button", name="Sample 0").click()
    expect_prediction(pad, 0)
    assert (read_alpha(get_canvas(pad)) < expected).any()  # the 3 is erased
    draw_strokes(pad, 3, pointer_type)
    expect_prediction(pad, 3)
    np.testing.assert_array_equal(read_alpha(get_canvas(pad)), expected)
    left_arcs = [
        sample_arc(0.46, 0.34, 0.17, 0.14, 150, 270),
        sample_arc(0.46, 0.64, 0.2, 0.16, 90, 210),
    ]
    draw_strokes(pad, left_arcs, pointer_type)
    expect_prediction(pad, 8)


def test_delayed_sample_does_not_overwrite_drawing(open_pad, models):
    pad = open_pad(render_pad_html(*models))
    pad.evaluate(
        "() => { document.head.append = script => { window.pendingScript = script; }; }"
    )
    pad.get_by_role("button", name="Sample 0").click()
    draw_strokes(pad, 7)
    pad.evaluate("() => document.body.append(pendingScript)")  # starts the load
    expect_prediction(pad, 7)


def test_sample_buttons_cycle_images_by_keyboard(open_pad, models):
    pad = open_pad(render_pad_html(*models))
    keyboard, distinct_images = pad.page.keyboard, set()
    for _ in ["the switch", "Clear", "0"]:
        keyboard.press("Tab")
    for _ in range(3):
        keyboard.press("Enter")
        expect(pad.get_by_role("status")).to_contain_text("A sample 0.")
        expect_prediction(pad, 0)
        distinct_images.add(read_alpha(pad.locator(".rd-input")).tobytes())
    assert len(distinct_images) == 3
    keyboard.press("Tab")
    keyboard.press("Space")
    expect_prediction(pad, 1)


def test_pads_on_one_page_have_independent_state(open_pad, models, small_mnist):
    small_model = network.train(
        small_mnist[0], hidden=(40, 20), epochs=15, activation="tanh"
    )
    name = '<img src="x"> & co'
    first_pad, second_pad = open_pad(
        render_pad_html(*models) + render_pad_html(small_model, names=[name])
    ).all()
    draw_strokes(first_pad, 3)
    draw_strokes(second_pad, 0, pointer_type="pen")
    expect(second_pad.get_by_role("status")).to_contain_text(f"{name} reads 0,")
    expect(second_pad.locator(".rd-answer")).to_have_text(f"0{name}")
    expect(second_pad.locator(".rd-layer")).to_have_count(2)
    expect_prediction(first_pad, 3)


def test_pad_shows_notice_without_javascript(open_pad, models):
    pad = open_pad(render_pad_html(*models), java_script_enabled=False)
    expect(pad.get_by_text("The pad needs JavaScript.")).to_be_visible()
    expect(pad.get_by_role("button", name="Clear")).to_be_disabled()


@pytest.mark.parametrize("page_path", PAD_PAGES)
def test_site_classifies_all_digits_from_file_url(open_url, site, page_path):
    pad = open_url((site / page_path).as_uri()).locator(".rd-pad")
    for digit in STROKES:
        draw_strokes(pad, digit)
        expect_prediction(pad, digit)
        pad.get_by_role("button", name="Clear").click()


def test_site_reports_failed_weight_request_and_retries(open_url, site_url):
    page = open_url(site_url + PAD_PAGES[0])
    pad = page.locator(".rd-pad")
    page.route("**/_images/*.js", lambda route: route.abort(), times=1)
    pad.get_by_role("button", name="Sample 7").click()
    expect(pad.locator(".rd-hint")).to_contain_text("did not load")
    pad.get_by_role("button", name="Sample 7").click()
    expect_prediction(pad, 7)


@pytest.mark.parametrize("page_path", PAD_PAGES)
def test_site_touch_input_loads_weights_once_without_layout_shift(
    open_url, site, site_url, page_path
):
    page = open_url(site_url + page_path, **PHONE)
    pad = page.locator(".rd-pad")
    weights_url = pad.get_attribute("data-weights")
    assert (site / "book" / weights_url).stat().st_size < 350_000
    count_requests_js = """file => performance.getEntriesByType("resource")
        .filter(entry => entry.name.endsWith(file)).length"""
    page.wait_for_load_state("networkidle")
    locate_strokes(pad, 4)  # scrolls to the canvas and hovers over it
    elements = [pad, *pad.locator("canvas, table").all()]
    initial_boxes = [element.bounding_box() for element in elements]
    assert page.evaluate(count_requests_js, weights_url.lstrip(".")) == 0
    draw_strokes(pad, 4, pointer_type="touch")
    expect_prediction(pad, 4)
    assert page.evaluate(count_requests_js, weights_url.lstrip(".")) == 1
    assert [element.bounding_box() for element in elements] == initial_boxes
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert pad.evaluate("pad => pad.scrollWidth <= pad.clientWidth")
    left, right = (table.bounding_box() for table in pad.locator("table").all())
    assert left["y"] == right["y"]
    pad.get_by_role("button", name="Clear").tap()
    expect(pad.locator("b")).to_have_text(["?", "?"])


@pytest.mark.parametrize("viewport", [(390, 664), (360, 640)])
def test_site_initial_phone_viewport_contains_canvas_and_predictions(
    open_url, site_url, viewport
):
    page = open_url(site_url + PAD_PAGES[0], **get_phone_options(*viewport))
    page.wait_for_load_state("networkidle")
    pad = page.locator(".rd-pad")
    draw_strokes(pad, 3, "touch", scroll=None)
    expect_prediction(pad, 3)
    assert page.evaluate("scrollY") == 0
    expect_in_viewport(get_canvas(pad), *pad.locator(".rd-answer, .rd-clear").all())


@pytest.mark.parametrize("viewport", [(320, 568), (360, 640), (664, 390), (844, 390)])
def test_predictions_are_visible_when_canvas_scrolls_into_view(
    open_pad, models, viewport
):
    html = (
        f'{PAGE_HEAD}<p style="height: 200vh"></p>{render_pad_html(*models, *models)}'
    )
    pad = open_pad(html, **get_phone_options(*viewport))
    draw_strokes(pad, 7, "touch", scroll="end")
    expect_prediction(pad, 7)
    expect_in_viewport(get_canvas(pad), *pad.locator(".rd-answer").all())
    expect(pad.locator(".rd-name:visible")).to_have_count(4)  # the table headings


def test_pad_has_no_axe_violations_after_drawing(open_url, site_url):
    page = open_url(site_url + PAD_PAGES[0])
    draw_strokes(page.locator(".rd-pad"), 7)
    expect_prediction(page.locator(".rd-pad"), 7)
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        assert Axe().run(page, context=".rd-pad").response["violations"] == []


def test_jupyterlab_handles_strokes_keys_and_photo_upload(
    lab, models, conv_model, mnist
):
    checkpoint.save(conv_model, lab.directory / "pad-conv.npz")
    checkpoint.save(models[1], lab.directory / "pad-model.npz")
    page = lab.run_cells(
        [
            "from helpers import checkpoint\nfrom helpers.widgets import pad, upload",
            "net = checkpoint.load('pad-model.npz')\npad(net)",
            "pad(checkpoint.load('pad-conv.npz'), net)",
            "upload(net)",
        ]
    )
    first_pad, second_pad = (
        page.locator(".rd-pad").first,
        page.locator(".rd-pad").nth(1),
    )
    draw_strokes(first_pad, 3)
    draw_strokes(second_pad, 4)
    expect_prediction(first_pad, 3)
    expect_prediction(second_pad, 4)
    expect(second_pad.get_by_role("status")).to_contain_text(
        "Convolutional network reads 4,"
    )
    assert get_canvas(second_pad).bounding_box()["width"] > 150
    first_pad.get_by_role("button", name="Sample 7").press("Enter")
    expect_prediction(first_pad, 7)

    photo = data.dress(mnist[2].images[1], "uneven light", np.random.default_rng(0))
    with page.expect_file_chooser() as chooser:
        page.get_by_label("Choose a photo").click()
    chooser.value.set_files(
        {"name": "two.jpg", "mimeType": "image/jpeg", "buffer": photo}
    )
    page.get_by_text("two.jpg reads as 2").wait_for()
    expect(page.get_by_alt_text("The stages")).to_be_visible()


def test_score_table_shows_top_ten_class_names(browser):
    scores = np.arange(26.0)[::-1] % 23  # D has the highest score
    model = Model([np.zeros((784, 26)), scores])
    with browser.new_page() as page:
        page.set_content(render_pad_html(model, class_names=ascii_uppercase))
        pad = page.locator(".rd-pad")
        pad.get_by_role("button", name="Sample 7").click()
        expect(pad.get_by_role("status")).to_contain_text("reads D, at 63%")
        expect(pad.locator("tbody th:visible")).to_have_text(list("DEFGHIJKLM"))
        pad.get_by_role("button", name="Clear").click()
        expect(pad.locator("tbody th:visible")).to_have_text(list("ABCDEFGHIJ"))
