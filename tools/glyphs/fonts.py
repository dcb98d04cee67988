"""The fonts that the glyph classifier is trained on."""

from pathlib import Path

import matplotlib

MATPLOTLIB_FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")
MATPLOTLIB_FONT_PATTERNS = (
    "DejaVuS*[!y].ttf",
    "STIXGeneral*.ttf",
    "cm[rb]10.ttf",
    "cm[st][st]10.ttf",
)
HANDWRITING_FONT_PATTERNS = (
    "Breip.ttf",
    "BecauseWe*.otf",
    "ComicNeue-*.otf",
    "Delphine.ttf",
    "SteveHand.ttf",
    "Domestic_Manners.ttf",
    "kiloji.ttf",
    "KleeOne-Regular.ttf",
    "Kristi.ttf",
    "NanumBrush.ttf",
    "NanumPen.ttf",
    "setofont.ttf",
    "YuseiMagic-Regular.ttf",
)


def find_fonts(directory: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Return the files under `directory` that match `patterns`. Each must have a match."""
    paths = []
    for pattern in patterns:
        if not (matches := sorted(directory.rglob(pattern))):
            raise FileNotFoundError(
                f"no font matches {pattern!r} under {directory}. "
                "Install the font packages listed in docs/photos.md"
            )
        paths += matches
    return paths
