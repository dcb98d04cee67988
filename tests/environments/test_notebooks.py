"""Each notebook in a kernel with Colab's package set: Run All, then reruns and edits."""

import pytest

from tests.support import saved_notebooks
from tests.support.chapter import CHAPTER_NAMES, Chapter
from tests.support.colab import get_mock_cell
from tests.support.edits import EDITS
from tests.support.kernel import start_kernel

MOVE_SLIDERS = """
for _widget in list(__import__("ipywidgets").Widget.widgets.values()):
    if type(_widget).__name__ in ("SelectionSlider", "ToggleButtons"):
        _widget.index = len(_widget.options) - 1
"""
SAVE_GLOBALS = "_saved_globals = dict(globals())"
RESTORE_GLOBALS = "globals().update(_saved_globals)"


@pytest.mark.ungrouped
@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_notebook_runs_reruns_and_propagates_edits(
    name, colab_python, tmp_path, subtests
):
    """One Run All is the reference for every later comparison.

    If the notebook saved from version 0.2 has the same code, Run All executes that copy.
    The reruns then show that today's printed algorithms give the same outputs.
    """
    chapter = Chapter(name)
    cells = saved_notebooks.read_current_cells(name)
    sources = [cell.source for cell in cells[1:]]  # omit the set-up cell
    uses_saved_copy = saved_notebooks.matches_saved_notebook(name)
    run_all_cells = saved_notebooks.read_saved_cells(name) if uses_saved_copy else cells
    with start_kernel(tmp_path, colab_python, {"TQDM_DISABLE": "1"}) as kernel:
        kernel.execute(get_mock_cell())
        _, *outputs = [kernel.execute(cell.source) for cell in run_all_cells]
        if uses_saved_copy:
            saved_notebooks.assert_saved_results(name, outputs)
            for cell in cells:
                if "source" in cell.metadata:
                    kernel.execute(cell.source)
        assert list(tmp_path.iterdir()) == []
        images = [image for output in outputs for image in output.widget_images]
        assert len(images) == chapter.text.count("\nexplore(")
        assert all(image.startswith(b"RIFF") for image in images)

        assert bool(kernel.execute(MOVE_SLIDERS).widget_images) == bool(images)
        kernel.execute(SAVE_GLOBALS)
        for index, cell in reversed(list(enumerate(chapter.cells))):
            with subtests.test("rerun", index=index):
                output = kernel.execute(sources[index])
                if "timing" not in cell.metadata.get("tags", []):
                    assert output.text == outputs[index].text, cell.source

        for definition, old, new, cell_names in EDITS.get(name, []):
            with subtests.test("edit", definition=definition, new=new):
                kernel.execute(RESTORE_GLOBALS)
                kernel.execute(chapter.get_source(definition).replace(old, new))
                for index in map(chapter.index, cell_names.split()):
                    output = kernel.execute(sources[index], allow_warnings=True)
                assert output.text != outputs[index].text
