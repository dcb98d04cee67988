"""Move hints, solutions, quiz answers and collapsed code to the back matter."""

from typing import Any, NamedTuple

from tools.pdf.markup import parse_html, render_page_link

SECTION_TITLES = {
    "Hint": "Hints",
    "Solution": "Solutions",
    "Answer": "Quiz answers",
    "Code": "Folded code",
}


class Endnote(NamedTuple):
    kind: str  # a key of SECTION_TITLES
    html: str


def _create_endnote(kind: str, note_id: str, title: str, body: str) -> Endnote:
    backlink = render_page_link("back", f"{note_id}-from")
    header = f'<div class="endnote-header"><span>{title}</span>{backlink}</div>'
    return Endnote(kind, f'<div class="endnote" id="{note_id}">{header}{body}</div>')


def _render_reference(label: str, note_id: str) -> str:
    return f'<span id="{note_id}-from">{render_page_link(label, note_id)}</span>'


def _replace_with_reference(element: Any, reference: str) -> None:
    """Replace `element` with `reference`, merging adjacent references into one line."""
    previous_sibling = element.find_previous_sibling()
    if previous_sibling and previous_sibling.get("class") == ["references"]:
        previous_sibling.append(parse_html(reference))
        element.extract()
    else:
        element.replace_with(parse_html(f'<div class="references">{reference}</div>'))


def extract_details(chapter: Any) -> list[Endnote]:
    """Extract hints, solutions and collapsed code, and expand any other <details>."""
    endnotes = []
    for index, details in enumerate(chapter.select("details")):
        summary = details.summary.extract()
        kind = "Code" if "hide" in details.get("class", []) else summary.text.strip()
        if kind not in SECTION_TITLES:
            details.name = "blockquote"
            title = summary.decode_contents()
            details.insert(0, parse_html(f"<p><strong>{title}</strong></p>"))
            continue
        note_id = f"{chapter['id']}--fold-{index}"
        heading = details.find_previous(["h2", "h3"])
        title = heading.decode_contents() if heading else "At the start"
        endnotes.append(
            _create_endnote(kind, note_id, title, details.decode_contents())
        )
        reference = _render_reference(kind, note_id)
        if kind != "Code":
            _replace_with_reference(details, reference)
        elif details.find_next_sibling():  # in the margin, beside the cell's output
            margin_note = f'<div class="margin-note">{reference}</div>'
            details.parent.append(parse_html(margin_note))
            details.extract()
        else:
            reference = _render_reference("Folded code", note_id)
            _replace_with_reference(details.parent, reference)
    return endnotes


def extract_quiz_answers(chapter: Any) -> list[Endnote]:
    """Replace each quiz with a lettered list, and extract its explanations."""
    endnotes = []
    for number, quiz in enumerate(chapter.select(".rd-quiz"), 1):
        note_id, options, answers = f"{chapter['id']}--quiz-{number}", "", ""
        title = f"Question {chapter.h1.text.partition('.')[0]}.{number}"
        for option in quiz.select(".rd-option"):
            label = option.label.span.decode_contents()
            options += f"<li>{label}</li>"
            sentence = label if label.endswith((".", "?")) else f"{label}."
            answer = f"<em>{sentence}</em> {option.p.decode_contents()}"
            answers += f'<li class="{option["class"][-1]}">{answer}</li>'
        question = quiz.legend.decode_contents()
        reference = _render_reference("Answer", note_id)
        html = (
            f'<div class="quiz"><p><strong>{title}.</strong> {question}</p>'
            f'<ol>{options}</ol><div class="references">{reference}</div></div>'
        )
        quiz.replace_with(parse_html(html))
        body = f'<div class="quiz"><p>{question}</p><ol>{answers}</ol></div>'
        endnotes.append(_create_endnote("Answer", note_id, title, body))
    return endnotes


def build_back_matter(chapter_notes: list[tuple[Any, list[Endnote]]]) -> list[Any]:
    """Return a chapter for each kind of endnote, with a section per source chapter."""
    chapters = []
    for kind, title in SECTION_TITLES.items():
        chapter_id, sections = title.lower().replace(" ", "-"), ""
        for chapter, endnotes in chapter_notes:
            if body := "".join(note.html for note in endnotes if note.kind == kind):
                sections += f'<section id="{chapter_id}--{chapter["id"]}">'
                sections += f"<h2>{chapter.h1.decode_contents()}</h2>{body}</section>"
        if sections:
            html = f'<section class="chapter back-matter" id="{chapter_id}">'
            html += f"<h1>{title}</h1>{sections}</section>"
            chapters.append(parse_html(html).section)
    return chapters
