"""Render the slider settings that an `explore` cell lists in its `:print:` option.

    :print: learning_rate=0.1; learning_rate=3, lam=1000

A slider that a setting omits has its initial value.
"""

import json
import re
from html import escape
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag

from tools.notebooks.cells import CODE_CELL

PRINT_OPTION = re.compile(r"^:print:(.*)\n", re.M)
SLIDER_FIGURE = re.compile(r'<figure class="rd-explore".*?</figure>', re.S)
MAX_TWO_COLUMN_WIDTH = 600  # pixels; wider figures are printed one per row


def list_print_options(text: str) -> list[str]:
    """Return the `:print:` value of each `explore` cell in `text`, or "" if it has none."""
    return [
        "".join(PRINT_OPTION.findall(cell["options"])).strip()
        for cell in CODE_CELL.finditer(text)
        if re.search(r"^explore\(", cell["code"], re.M)
    ]


def _parse_value(text: str) -> float | str:
    """Parse `text` as a number if possible, so that "1,000" equals "1e3"."""
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return text


def _find_frame(figure: Any, setting: str) -> tuple[int, str]:
    """Return the index of the frame of `figure` for `setting`, and a label for it."""
    overrides = dict(part.strip().partition("=")[::2] for part in setting.split(", "))
    frame_index, keys, descriptions = 0, [], []
    for control in figure.select("[data-key]"):
        key, labels = control["data-key"], json.loads(control["data-values"])
        values = [_parse_value(label) for label in labels]
        if key not in overrides:
            index = int(control.select_one('[type="range"], [checked]')["value"])
        elif _parse_value(value := overrides.pop(key)) in values:
            index = values.index(_parse_value(value))
        else:
            raise ValueError(
                f"{key} must be one of {' | '.join(labels)}, got {value!r}"
            )
        frame_index = frame_index * len(labels) + index
        keys.append(key)
        descriptions.append(f"{control.span.text} = {labels[index]}")
    if overrides:
        name = next(iter(overrides))
        raise ValueError(f"slider name must be one of {' | '.join(keys)}, got {name!r}")
    return frame_index, ", ".join(descriptions)


def _render_panels(figure: Tag, option: str) -> str:
    """Return HTML for the settings in `option`. Its images load only when printed."""
    if not option:
        raise ValueError("expected at least one setting, as in `:print: lam=0; lam=10`")
    (script,), (image, *_) = figure.select("script"), figure.select("img")
    frames, panels = json.loads(script.text), ""
    for setting in option.split(";"):
        frame_index, label = _find_frame(figure, setting)
        src, alt = frames[frame_index]
        panels += (
            f'<div class="rd-panel"><div>{escape(label)}</div><img src="{src}" '
            f'alt="{escape(alt)}" width="{image["width"]}" height="{image["height"]}" '
            'loading="lazy"></div>'
        )
    caption = figure.figcaption.decode_contents() if figure.figcaption else ""
    panels += f'<div class="rd-caption">{caption}</div>'
    layout_class = " rd-pairs" * (int(str(image["width"])) <= MAX_TWO_COLUMN_WIDTH)
    return f'<div class="rd-printed{layout_class}">{panels}</div>'


def insert_panels(html: str, chapter: Path) -> str:
    """Return the `html` of `chapter` with print-only panels after each slider figure."""
    options = iter(list_print_options(chapter.read_text("utf-8")))

    def append_panels(match: re.Match[str]) -> str:
        (figure,) = BeautifulSoup(match[0], "html.parser").select("figure")
        try:
            return match[0] + _render_panels(figure, next(options, ""))
        except ValueError as error:
            location = f"{chapter.name}, :print: for explore({figure['data-name']})"
            raise ValueError(f"{location}: {error}") from None

    return SLIDER_FIGURE.sub(append_panels, html)
