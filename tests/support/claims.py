"""Utilities for the tests of the chapters' claims and checkers."""

from tests.support.chapter import Chapter


class UnrenderedChapter(Chapter):
    """A chapter that builds its figures but skips their layout and rasterisation."""

    def _record_show(self, fig, alt):
        print(fig.get_label(), alt)


def get_required_text(chapter):
    """Return the Markdown that precedes the first optional section."""
    return chapter.text.partition("(optional)\n")[0]


def count_required_cells(chapter):
    """Return the number of code cells that precede the first optional section."""
    return get_required_text(chapter).count("```{code-cell}")


def compile_answer(source, edits=(), **global_variables):
    """Apply each (old, new) edit to `source` and return its function `answer`."""
    for old, new in edits:
        assert old in source, f"source does not contain {old!r}"
        source = source.replace(old, new)
    exec(source, global_variables)
    return global_variables["answer"]
