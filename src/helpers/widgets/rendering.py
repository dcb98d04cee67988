"""Render figures as lossless WebP images with alt text."""

from html import escape
from io import BytesIO
from typing import NamedTuple

import numpy as np
from IPython.display import HTML, display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from helpers.widgets.assets import encode_data_url
from helpers.widgets.build_mode import is_build_mode

PIXELS_PER_INCH = 100  # CSS pixels; the image has more, for high-density screens


class RenderedFigure(NamedTuple):
    webp: bytes
    width: int
    height: int
    label: str  # from `fig.set_label`, or ""
    is_split: bool = False

    @property
    def data_url(self) -> str:
        return encode_data_url("image/webp", self.webp)

    def render_html(self, alt: str) -> str:
        attributes = (
            f'src="{self.data_url}" width="{self.width}" height="{self.height}" '
            'loading="lazy" style="max-width:100%;height:auto"'
        )
        element = f'<img class="rd-picture" alt="{escape(alt)}" {attributes}>'
        if not self.is_split or not is_build_mode():
            return element
        # On a narrow screen, sliders.css crops one copy to each half.
        ratio = self.width / 2 / self.height
        return (
            f'<span class="rd-halves" style="--half-aspect-ratio:{ratio:.4f}">'
            f'{element}<img class="rd-picture" alt="" {attributes}></span>'
        )


def render_figure(fig: Figure) -> RenderedFigure:
    """Rasterise `fig` and encode it as WebP."""
    if not isinstance(fig, Figure):
        raise ValueError(f"fig must be a matplotlib Figure, got {type(fig).__name__}")
    if fig.canvas.manager is not None:  # pyplot would display it a second time
        from matplotlib import pyplot

        pyplot.close(fig)
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    buffer = BytesIO()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    image.save(buffer, "WEBP", lossless=True, method=1, quality=20)
    width, height = (round(n * PIXELS_PER_INCH) for n in fig.get_size_inches())
    is_split = getattr(fig, "is_split", False)
    return RenderedFigure(
        buffer.getvalue(), width, height, str(fig.get_label()), is_split
    )


def show(fig: Figure, alt: str) -> None:
    """Display `fig` as an image whose alt text, for screen readers, is `alt`."""
    display(HTML(render_figure(fig).render_html(alt)))
