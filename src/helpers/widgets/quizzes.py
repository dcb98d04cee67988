"""Multiple-choice questions with an explanation per option, in HTML and CSS only."""

import re
from collections.abc import Mapping
from hashlib import sha256
from html import escape

from IPython.display import HTML, display

from helpers.widgets.assets import read_static_file


def quiz(question: str, *, right: Mapping[str, str], wrong: Mapping[str, str]) -> None:
    """Display a question. `right` and `wrong` map each option to its explanation.

    All strings are plain text, except that `backticks` mark code. The options are shuffled
    deterministically, by a hash of their text.
    """
    if not right or not wrong or right.keys() & wrong.keys():
        raise ValueError(
            "right and wrong must be non-empty and have no option in common, "
            f"got {list(right)} and {list(wrong)}"
        )
    group = f"rd-{_hash_text(question)}"
    options: list[str] = []
    for option in shuffle_options(question, [*right, *wrong]):
        css_class = "right" if option in right else "wrong"
        verdict = "Right." if option in right else "Not quite."
        explanation = _format_html({**right, **wrong}[option])
        element_id = f"{group}-{len(options)}"
        options.append(
            f'<div class="rd-option rd-{css_class}"><label><input type="radio" name="{group}" '
            'data-lm-suppress-shortcuts="true" '  # or JupyterLab handles arrow keys
            f'aria-describedby="{element_id}"><span>{_format_html(option)}</span></label>'
            # The id is on a wrapper, or screen readers announce the hidden paragraph.
            f'<div id="{element_id}" aria-live="polite">'
            f"<p><strong>{verdict}</strong> {explanation}</p></div></div>"
        )
    html = (
        f'<style>{read_static_file("quiz.css")}</style><form class="rd-quiz"><fieldset>'
        f"<legend>{_format_html(question)}</legend>{''.join(options)}</fieldset></form>"
    )
    display(HTML(html))


def shuffle_options(question: str, options: list[str]) -> list[str]:
    """Return `options` in display order."""
    return sorted(options, key=lambda text: _hash_text(question + text))


def _hash_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:10]


def _format_html(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
