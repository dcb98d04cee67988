"""The notebooks of version 0.2, as readers saved them, and results that they must give."""

from zipfile import ZipFile

import nbformat

from tools import BOOK, ROOT

ARCHIVE = ZipFile(ROOT / "tests/expected/notebooks-0.2.zip")
# Output of version 0.2 itself, chosen so that BLAS's rounding does not affect it.
EXPECTED_OUTPUT = {
    "00-welcome": ["It reads 3. The label says 3."],
    "01-digits": ["valid: memoriser 10.6%, means 83.1%", "same as X: True"],
    "02-losses": ["c = 30: 31.428", "| categorical | 1.73 | 0.00, −5.62, 0.00 |"],
    "03-softmax": ["loss 0.549, error 12.1%", "**7.66% of the test set**"],
    "04-training": ["| stopped early | 7.24% | 7.01% |"],
    "05-one-vs-all": ["slope for the bias 0.400", "| 0.999 | 11.54% | 11.40% |"],
    "06-networks": ["With 10,285 parameters"],
    "07-backpropagation": ["p = [0.726 0.38 ] J = 2.263"],
    "08-gradient-checking": ["one-sided 1.05170918 centred 1.00166750"],
    "09-initialisation": ["n = 400: typical total 19.8", "| zero | 90% | 90% | 90% |"],
    "10-training-a-network": [
        "mean loss 7.01",
        "| 0 in 20 | 0.0% to 0.0% | 0.0% to 16.1% |",
    ],
    "11-your-handwriting": ["greatest: [14.5 14.5]", "The network reads 3"],
    "12-autodiff": [
        "dJ/dw = -0.366, dJ/db = -0.731",
        "root 100, slope 0.005, 34 Nodes",
    ],
    "13-better-steps": ["It misreads 0.0% of them"],
    "14-convolutions": ["[[3. 7.] [0. 5.]]", "Of its 171,166 parameters"],
    "B-theano": ["falls from 2.302585 to 0.544737", "our cost 0.420268024836"],
    "C-results": ["| test error | 7.489583% | 7.489583% |", "| 2.534819 | 2.534819 |"],
    "E-reference": ["`data.load_mnist()`"],
    "F-frameworks": ["cost 2.4359; lengths of the weights' gradients: [1.529 0.595]"],
}


def parse_code_cells(content):
    cells = nbformat.reads(content.decode(), 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


def read_saved_cells(name):
    return parse_code_cells(ARCHIVE.read(f"{name}.ipynb"))


def read_current_cells(name):
    return parse_code_cells((BOOK / f"{name}.ipynb").read_bytes())


def matches_saved_notebook(name):
    """Return whether the code differs from 0.2's only in set-up and `:source:` cells."""
    if name not in EXPECTED_OUTPUT:
        return False
    saved_code, current_code = (
        [None if "source" in cell.metadata else cell.source for cell in cells[1:]]
        for cells in (read_saved_cells(name), read_current_cells(name))
    )
    return saved_code == current_code


def assert_saved_results(name, outputs):
    text = " ".join(word for output in outputs for word in output.text.split())
    for expected in EXPECTED_OUTPUT[name]:
        assert expected in text
