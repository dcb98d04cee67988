PYTHON ?= python3
PORT ?= 8000
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
VENV := .venv/pyvenv.cfg
# Each target installs only the extras that it needs.
LAB := .venv/.lab
BOOK := .venv/.book
PDF := .venv/.pdf
ALL := .venv/.all

.DELETE_ON_ERROR:
.PHONY: book pdf serve test test-slow test-environments lab notebooks handouts lint bench lock clean

book: $(BOOK)
	$(BIN)/jupyter-book build . --warningiserror --keep-going

# Prints the site as _build/html/reading-digits.pdf, and links it there. It needs Chromium.
pdf: book $(PDF)
	$(BIN)/python -m tools.pdf

serve: book
	$(BIN)/python -m tools.serve $(PORT)

# Tests run in two processes, each with one BLAS thread.
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup
test test-slow test-environments: export OPENBLAS_NUM_THREADS = 1
# Without cached bytecode, each kernel and subprocess would recompile what it imports.
test test-slow test-environments: export PYTHONDONTWRITEBYTECODE =
test: $(ALL)
	$(PYTEST) -m "not slow"

# The site in a browser, the chapters' claims, and training at full size.
# xdist's own order would leave the few longest tests to the end, with one core idle.
test-slow: export BOOK_SITE ?= _build/html
test-slow: $(ALL) book
	$(PYTEST) -m slow --no-loadscope-reorder

# Every notebook, Colab's package set, Theano and the installed package. It needs a network.
# Two files cannot be redistributed. COURSE_WEIGHTS is the path of the course's
# ex3weights.mat, and HANDWRITING that of a zip of images: see docs/photos.md.
test-environments: $(ALL)
	$(if $(COURSE_WEIGHTS),,@echo "COURSE_WEIGHTS is not set: omitting test_course_weights.py")
	$(if $(HANDWRITING),,@echo "HANDWRITING is not set: omitting test_handwriting.py")
	$(PYTEST) tests/environments \
		$(if $(COURSE_WEIGHTS),,--ignore=tests/environments/test_course_weights.py) \
		$(if $(HANDWRITING),,--ignore=tests/environments/test_handwriting.py)

# Opens your own copies of the notebooks, in work/.
lab: $(LAB)
	$(BIN)/python -m tools.lab

# Writes book/*.ipynb from book/*.md. Any edits that it would replace go to work/ first.
notebooks: $(LAB)
	$(BIN)/python -m tools.notebooks

# The notebooks without their solutions and quiz answers.
handouts: $(LAB)
	$(BIN)/python -m tools.handouts

lint: $(ALL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tools.sphinx.node

bench: $(ALL)
	$(BIN)/python -m benchmarks.run

lock:
	$(BIN)/uv pip compile pyproject.toml --extra lab --extra book --extra test --universal --python-version 3.13 \
		--upgrade --no-header --no-annotate --quiet --output-file constraints.txt
	$(BIN)/python -m tools.sphinx.node lock

clean:
	$(PYTHON) -m tools.notebooks.workspace
	rm -rf _build

# A new version of Python needs a new environment. Intel Macs have to stay on 3.13.
$(VENV): .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 13) and \
		"$(PYTHON) is too old. Install Python 3.15, and add PYTHON=python3.15 to this command.")'
	$(PYTHON) -m venv --clear .venv

$(LAB) $(BOOK) $(PDF): .venv/.%: $(VENV) constraints.txt pyproject.toml
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

$(ALL): $(VENV) requirements.txt constraints.txt pyproject.toml
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $(LAB) $(BOOK) $(PDF) $@
