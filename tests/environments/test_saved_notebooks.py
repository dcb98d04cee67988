"""The notebooks that readers saved from version 0.2 run, and give the same results.

test_notebooks.py runs those whose chapter still has the same code, and this file the rest.
"""

from pathlib import Path

import pytest

from tests.support import saved_notebooks
from tests.support.kernel import start_kernel

CHANGED_NOTEBOOKS = [
    name
    for name in saved_notebooks.EXPECTED_OUTPUT
    if not saved_notebooks.matches_saved_notebook(name)
]


def test_every_saved_notebook_with_code_has_expected_output():
    names = [Path(filename).stem for filename in saved_notebooks.ARCHIVE.namelist()]
    names_with_code = filter(saved_notebooks.read_saved_cells, names)
    assert {*names_with_code} == saved_notebooks.EXPECTED_OUTPUT.keys()


@pytest.mark.ungrouped
@pytest.mark.parametrize("name", CHANGED_NOTEBOOKS)
def test_saved_notebook_reproduces_its_results_without_warnings(name, tmp_path):
    cells = saved_notebooks.read_saved_cells(name)
    with start_kernel(tmp_path) as kernel:
        outputs = [kernel.execute(cell.source) for cell in cells]
    saved_notebooks.assert_saved_results(name, outputs)
