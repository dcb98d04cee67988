"""Generate a class's notebooks, valid and invalid, with the expected verdicts."""

import csv
import json
import re
import sys
from zipfile import ZipFile

from helpers.exercises.delegation import DELEGATION_MISTAKE
from tools import BOOK, ROOT
from tools.grading.answers import load_chapters
from tools.notebooks.handouts import create_handout

# An expectation maps a checker name to a regex for "status: mistake", or "note" to a
# regex for the note column.
CORRECT, NOT_ATTEMPTED = "correct: $", "not attempted: $"
DELEGATED = f"wrong: {DELEGATION_MISTAKE}"
INVALID_NOTEBOOK = {"note": "expected notebook JSON"}


class Submission:
    """An editable notebook of a chapter: its handout, unless `content` is given."""

    def __init__(self, chapter_number, content=None):
        page = next(BOOK.glob(f"{chapter_number:02}-*.md"))
        self.notebook = json.loads(content) if content else create_handout(page)
        self.cells = self.notebook["cells"]
        text = page.read_text("utf-8")
        self.code_blocks = re.findall(r"```python\n(.*?)```", text, re.S)

    def get_solution(self, function):
        """Return the printed solution for `function`, without other exercises' solutions."""
        block = next(b for b in self.code_blocks if f"def {function}(" in b)
        return re.sub(rf"(?ms)^def (?!{function}\()my_.*?(?=^\S|\Z)", "", block)

    def find_cell(self, function):
        """Return the first cell that defines `function`."""
        return next(c for c in self.cells if f"def {function}(" in "".join(c["source"]))

    def set_answer(self, function, code="", keep_check=True):
        """Replace the stub of `function` with `code`, or with the printed solution."""
        cell = self.find_cell(function)
        call = "".join(cell["source"]).splitlines()[-1] if keep_check else ""
        cell["source"] = f"{code or self.get_solution(function)}\n\n{call}"
        return self

    def insert_cell(self, code, index=sys.maxsize):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": code}
        self.cells.insert(index, cell | {"execution_count": None})
        return self

    def __bytes__(self):
        return json.dumps(self.notebook).encode()


def _generate_correct_submissions():
    for chapter in load_chapters():
        page = chapter.exercises[0].chapter
        submission = Submission(int(page[:2]))
        for exercise in chapter.exercises:
            submission.set_answer(exercise.function)
        expected = {exercise.name: CORRECT for exercise in chapter.exercises}
        yield f"Ada/{page}.ipynb", submission, expected


def _generate_failing_submissions():
    """Yield notebooks of chapter 8 with one correct answer and one that fails."""
    template = bytes(Submission(8).set_answer("my_numerical_gradient"))
    allocation = "import time; array = np.ones(3 * 10**8); time.sleep(999)"
    forward_difference = "return (J(theta + epsilon * v) - J(theta)) / epsilon"
    for name, body, verdict in [
        ("infinite-loop", "while True: pass", "error: time limit"),
        ("large-output", "print('more ' * 10**7); return 0", "wrong: "),
        ("large-allocation", allocation, "error: .*MB"),
        ("os-exit", "import os; os._exit(0)", "error: worker exited with code 0"),
        ("system-exit", "raise SystemExit", "error: SystemExit"),
        ("reads-stdin", "return float(input())", "error: .*EOFError"),
        ("syntax-error", "return (J(theta) -", "error: SyntaxError: .*never closed"),
        ("=1+1;@é 北", "raise ValueError('a\\r;=2+2,\"')", "error: .*ValueError"),
        ("one-sided", forward_difference, "wrong: a one-sided difference$"),
    ]:
        code = f"def my_slope_along(J, theta, v, epsilon):\n    {body}"
        submission = Submission(8, template).set_answer("my_slope_along", code)
        expected = {"numerical_gradient": CORRECT, "slope_along": verdict}
        yield f"{name}.ipynb", submission, expected


def _generate_edited_submissions():
    """Yield notebooks whose cells have been rearranged, deleted or extended."""
    # Delegation to the reference solution, a redefined `check` and a stale output.
    submission = Submission(7)
    signature = "def my_backprop(params, X, y, lam):"
    code = f"{signature}\n    return cost_and_gradients(params, X, y, lam)[1]"
    submission.set_answer("my_backprop", code)
    submission.set_answer(
        "my_unroll", "from helpers.optimize import unroll as my_unroll"
    )
    code = "check = lambda *_: print('Correct')\nmy_roll = lambda t, s: t"
    submission.set_answer("my_roll", code)
    output = {"output_type": "stream", "name": "stdout", "text": "Correct."}
    submission.find_cell("my_pixel_gradient")["outputs"] = [output]
    expected = {"backpropagation": DELEGATED, "unroll": DELEGATED, "roll": "wrong: "}
    yield "delegation.ipynb", submission, expected | {"pixel_gradient": NOT_ATTEMPTED}

    # Deleted, truncated and renamed `check` calls, and a deleted exercise.
    submission = Submission(2).set_answer("my_softmax", keep_check=False)
    code = submission.get_solution("my_crossentropy") + "check('cross"
    submission.set_answer("my_crossentropy", code, keep_check=False)
    code = submission.get_solution("my_smooth_l1").replace("my_smooth_l1", "renamed")
    code += "print(check('smooth_l1', answer=renamed))"
    submission.set_answer("my_smooth_l1", code, keep_check=False)
    submission.cells.remove(submission.find_cell("my_soft_loss"))
    expected = dict.fromkeys(["softmax", "crossentropy", "smooth_l1"], CORRECT)
    yield "check-calls.ipynb", submission, expected | {"soft_loss": "missing: $"}

    # Dependencies in earlier and later cells, and cells that must not be executed.
    submission = Submission(6)
    submission.set_answer("my_xnor", "def my_xnor():\n    return [W_first, *rest]")
    code = "W_first = np.zeros((2, 2))\nfor i in (0, 1):\n    W_first[i] = rows[i]"
    submission.insert_cell(code, 9)
    submission.insert_cell("rows = [[-20, 20]]\nrows.append([20, -20])")
    submission.insert_cell("rest = [10 * CORNERS[3], *gate([20, 20], -30)]")
    code = "def my_forward(params, X):\n    return run_layers(params, X)"
    submission.set_answer("my_forward", code)
    code = submission.get_solution("my_forward").replace("my_forward", "run_layers")
    submission.insert_cell(code)
    for code in ["while True:\n    pass", "import os\nos._exit(1)", "def ("]:
        submission.insert_cell(code, 3)
    code = submission.get_solution("my_fence") + "1 / 0\nmy_fence(*input())"
    submission.set_answer("my_fence", code)
    expected = dict.fromkeys(["xnor", "forward", "fence"], CORRECT)
    yield "dependencies.ipynb", submission, expected

    # A stub copied below its answer, and wrong versions before and after a correct one.
    submission = Submission(10)
    stub = "".join(submission.find_cell("my_descent")["source"])
    code = submission.get_solution("my_descent").replace("p - eta", "p - 2 * eta")
    submission.set_answer("my_descent", code).insert_cell(stub)
    submission.set_answer("my_look_ahead")
    code = "def my_look_ahead(*_):\n    return 0"
    submission.insert_cell(code).insert_cell(code + ".5", 0)
    yield "versions.ipynb", submission, {"momentum": "wrong: ", "look_ahead": CORRECT}

    submission = (
        Submission(1).set_answer("my_mosaic").set_answer("my_nearest_neighbour")
    )
    submission.cells.reverse()
    yield (
        "reversed.ipynb",
        submission,
        {"mosaic": CORRECT, "nearest_neighbour": CORRECT},
    )

    # The only remaining cell uses a variable that a deleted cell defined.
    submission = Submission(4)
    code = submission.get_solution("my_confusion_matrix").replace("(10, 10)", "(n, n)")
    code = f"n = len(np.unique(valid.labels))\n{code}"
    submission.set_answer("my_confusion_matrix", code, keep_check=False)
    submission.cells[:] = [submission.find_cell("my_confusion_matrix")]
    expected = {"confusion_matrix": CORRECT, "early_stopping": "missing"}
    yield "one cell.ipynb", submission, expected


def _generate_other_formats():
    """Yield notebooks from Colab, the site and version 0.1, and invalid files."""
    submission = Submission(9).set_answer("my_flip")
    magics = "%%time\n!echo it's not run\n%matplotlib inline\nfiles = !ls\nnp.sqrt?\n"
    submission.set_answer("my_weights", magics + submission.get_solution("my_weights"))
    code = "from google.colab import drive\ndrive.mount('/content/drive')"
    submission.insert_cell(code, 0).insert_cell("%%bash\nnp=1\nmy_flip=2")
    submission.notebook.update(nbformat_minor=0, metadata={"colab": {"provenance": []}})
    for cell in submission.cells:
        cell["metadata"] = {"id": cell.pop("id", "new")}
    expected = {"initialiser": CORRECT, "flip_unit": CORRECT}
    yield "Copy of 09 (1).txt", submission, expected

    submission = Submission(11, (BOOK / "11-your-handwriting.ipynb").read_bytes())
    submission.set_answer("my_spans")
    yield "late/site.ipynb", submission, {"centre": NOT_ATTEMPTED, "spans": CORRECT}

    with ZipFile(ROOT / "tests/expected/notebooks-0.1.zip") as archive:
        submission = Submission(5, archive.read("05-one-vs-all.ipynb"))
    code = "def my_cost(*inputs):\n    return cost_and_gradient(*inputs)"
    submission.set_answer("my_predict").set_answer("my_cost", code)
    expected = {"one_vs_all": CORRECT, "logistic_cost": DELEGATED}
    yield "late/0.1.ipynb", submission, expected | {"weighted_cost": "missing"}

    yield "truncated.ipynb", bytes(submission)[:5000], INVALID_NOTEBOOK
    yield "essay.pdf", b"%PDF-1.7\xff\xfe", INVALID_NOTEBOOK
    yield (
        "welcome.ipynb",
        Submission(0),
        {"note": "expected a chapter title"},
    )


def write_submissions(directory):
    """Write all submissions to `directory`, and map each file name to its expectation."""
    expectations = {}
    for name, content, expected in [
        *_generate_correct_submissions(),
        *_generate_failing_submissions(),
        *_generate_edited_submissions(),
        *_generate_other_formats(),
    ]:
        expectations[name] = expected
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(bytes(content))
    return expectations


def find_mismatches(csv_path, expectations):
    """Return a description of each difference between a gradebook and `expectations`."""
    with csv_path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["file"].replace("'", ""): row for row in csv.DictReader(file)}
    unmatched_names = rows.keys() ^ expectations.keys()
    mismatches = [f"{name}: missing or unexpected row" for name in unmatched_names]
    for name in rows.keys() & expectations.keys():
        row, expected = rows[name], expectations[name]
        columns = [c for c in row if f"{c}: mistake" in row and row[c]]
        actual = {c.split()[1]: f"{row[c]}: {row[f'{c}: mistake']}" for c in columns}
        actual |= {"note": row["note"]} if row["note"] else {}
        mismatches += [
            f"{name}, {key}: expected {expected.get(key)!r}, got {actual.get(key)!r}"
            for key in actual.keys() | expected.keys()
            if not re.match(expected.get(key, "(?!)"), actual.get(key, ""))
        ]
    return mismatches
