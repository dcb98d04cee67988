"""Draw on the pad with the browser's own input events."""

import numpy as np

TOUCH_EVENTS = ["touchStart", "touchMove", "touchEnd"]
MOUSE_EVENTS = ["mousePressed", "mouseMoved", "mouseReleased"]


def sample_arc(x, y, x_radius, y_radius, start_angle, end_angle):
    """Return 12 points on an ellipse. Angles are degrees anticlockwise from the x axis."""
    t = np.radians(np.linspace(start_angle, end_angle, 12))
    return list(zip(x + x_radius * np.cos(t), y - y_radius * np.sin(t), strict=True))


# Each digit's strokes, as (x, y) in fractions of the canvas size.
STROKES = {
    0: [sample_arc(0.5, 0.5, 0.2, 0.3, 90, 450)],
    1: [[(0.55, 0.2), (0.46, 0.8)]],
    2: [[*sample_arc(0.48, 0.35, 0.17, 0.15, 160, -30), (0.3, 0.78), (0.74, 0.77)]],
    3: [
        sample_arc(0.46, 0.34, 0.17, 0.14, 150, -90)
        + sample_arc(0.46, 0.64, 0.2, 0.16, 90, -150)
    ],
    4: [[(0.36, 0.2), (0.29, 0.54), (0.7, 0.52)], [(0.63, 0.2), (0.59, 0.82)]],
    5: [
        [(0.4, 0.22), (0.36, 0.47), *sample_arc(0.46, 0.63, 0.19, 0.17, 110, -150)],
        [(0.4, 0.22), (0.73, 0.2)],
    ],
    6: [[(0.6, 0.18), (0.43, 0.36), *sample_arc(0.5, 0.65, 0.16, 0.15, 170, 530)]],
    7: [[(0.28, 0.25), (0.7, 0.23), (0.46, 0.82)]],
    8: [
        sample_arc(0.52, 0.33, 0.15, 0.14, -90, 270),
        sample_arc(0.48, 0.64, 0.16, 0.17, 90, 450),
    ],
    9: [[*sample_arc(0.49, 0.35, 0.16, 0.14, 10, 370), (0.57, 0.82)]],
}


def get_canvas(pad):
    return pad.get_by_role("img", name="draw a digit on")


def locate_strokes(pad, strokes, scale=1, offset=(0, 0), scroll="center"):
    """Return `strokes`, a list or a key of STROKES, in viewport coordinates.

    `scroll` is the `block` option of scrollIntoView, or None to leave the page as it is.
    """
    canvas = get_canvas(pad)
    if scroll:
        canvas.evaluate(
            "(e, block) => e.scrollIntoView({block, behavior: 'instant'})", scroll
        )
        canvas.hover()  # waits until the canvas is stable and not obscured
    box = canvas.bounding_box()
    origin = np.array([box["x"], box["y"]])
    strokes = STROKES[strokes] if isinstance(strokes, int) else strokes
    fractions = [np.array(stroke) * scale + offset for stroke in strokes]
    return [(origin + box["width"] * stroke).tolist() for stroke in fractions]


def draw_strokes(pad, strokes, pointer_type="mouse", **options):
    """Draw `strokes` by "mouse", "pen" or "touch". `options` go to `locate_strokes`."""
    send = pad.page.context.new_cdp_session(pad.page).send
    for stroke in locate_strokes(pad, strokes, **options):
        path = [*stroke, stroke[-1]]
        for phase, (x, y) in zip([0, *[1] * (len(path) - 2), 2], path, strict=True):
            if pointer_type == "touch":
                touches = [{"x": x, "y": y}] if phase < 2 else []
                event = {"type": TOUCH_EVENTS[phase], "touchPoints": touches}
                send("Input.dispatchTouchEvent", event)
            else:
                event = {"type": MOUSE_EVENTS[phase], "pointerType": pointer_type}
                button = {"button": "left", "buttons": int(phase < 2), "clickCount": 1}
                send("Input.dispatchMouseEvent", event | button | {"x": x, "y": y})
