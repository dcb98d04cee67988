"""Train the glyph classifier, and overwrite its weights file in src/helpers/data/photos.

python -m tools.glyphs [FONTS]

The training data comes from MNIST's 50,000 training digits, matplotlib's fonts, and the
handwriting fonts under the directory FONTS, which docs/photos.md lists.
"""

import argparse
from pathlib import Path

from tools.glyphs.fonts import HANDWRITING_FONT_PATTERNS, find_fonts
from tools.glyphs.training import train_classifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fonts", nargs="?", type=Path, default="/usr/share/fonts")
    train_classifier(find_fonts(parser.parse_args().fonts, HANDWRITING_FONT_PATTERNS))


if __name__ == "__main__":
    main()
