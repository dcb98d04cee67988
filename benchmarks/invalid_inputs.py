"""Measure how the photo pipeline handles touching digits, rotated digits and letters.

python -m benchmarks.invalid_inputs [--count 300] [--split test] [--fonts /usr/share/fonts]

The letters need Debian's fonts-smc-chilanka and fonts-tlwg-purisa-ttf.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from helpers import data, network
from helpers.model import Model
from tests.support.digit_images import render_text_line, render_touching_pair
from tools.glyphs.dataset import LETTERS
from tools.glyphs.fonts import find_fonts

HELD_OUT_FONTS = "Chilanka-Regular.otf", "Purisa.ttf", "Purisa-Bold.ttf"
PHRASES = "Tel 0417", "Room 21", "hello", "A4", "No 5", "2 + 3", "cat", "12 May", "8 cm"
OUTCOMES = "rejected", "correct", "wrong digit count", "misclassified"


def get_outcome(file: BytesIO, labels: NDArray, model: Model) -> str:
    """Return one of OUTCOMES for an image whose digits are `labels`."""
    try:
        predictions = model.predict(data.digits_from_image(file))
    except ValueError:
        return "rejected"
    if len(predictions) != len(labels):
        return "wrong digit count"
    return "correct" if all(predictions == labels) else "misclassified"


def report_outcomes(
    digits: data.Digits, count: int, fonts: list[Path], model: Model
) -> None:
    """Print a table row for each kind of input."""
    rng, (X, y) = np.random.default_rng(100), digits

    def render_rotated_digit(i: int, turn_count: int) -> tuple[BytesIO, NDArray]:
        image = np.rot90(data.squares(X[i]), turn_count)
        return BytesIO(data.dress(image, "grey paper", rng)), y[[i]]

    def render_texts(texts: Sequence[str]) -> Iterator[tuple[BytesIO, NDArray]]:
        for font, text in product(fonts, texts):
            yield render_text_line(text, font), np.empty(0)

    pairs = np.arange(2 * count).reshape(-1, 2)
    indices = np.flatnonzero(~np.isin(y, [6, 9]))[:count]
    cases = {
        "touching pair": ((render_touching_pair(X[i], rng), y[i]) for i in pairs),
        "rotated 90°": (render_rotated_digit(i, 1 + i % 2 * 2) for i in range(count)),
        "rotated 180°, not 6 or 9": (render_rotated_digit(i, 2) for i in indices),
        "letter or symbol": render_texts(LETTERS),
        "phrase": render_texts(PHRASES),
        "upright digit": (render_rotated_digit(i, 0) for i in range(count)),
    }
    print("", "input", *OUTCOMES, "", sep=" | ")
    for name, examples in cases.items():
        counts = Counter(get_outcome(file, labels, model) for file, labels in examples)
        print("", name, *(counts[key] for key in OUTCOMES), "", sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--fonts", type=Path, default="/usr/share/fonts")
    options = parser.parse_args()
    train, valid, test = data.load_mnist()
    digits = test if options.split == "test" else valid
    fonts = find_fonts(options.fonts, HELD_OUT_FONTS)
    report_outcomes(digits, options.count, fonts, network.train(train))


if __name__ == "__main__":
    main()
