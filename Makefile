PYTHON ?= python3
BIN := .venv/bin
# Kernels and subprocesses must find this environment first, and share the cores evenly.
export PATH := $(CURDIR)/$(BIN):$(PATH)
export OMP_NUM_THREADS ?= 1

.PHONY: book test proofs lab refresh bench mutants test-binder test-peers

# --all runs every chapter again: Sphinx does not notice a change in src/.
book: .venv/reader
	rm -rf _build/html _build/.doctrees
	$(BIN)/jupyter-book build . --all -W -n --keep-going

test: .venv/developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest --nbval -n 2 --dist loadscope

# Needs Coq, and nothing from the Python environment.
proofs:
	$(PYTHON) tools/proofs.py

# Without root_dir the server would see only book/, and no link into src/ or proofs/ would open.
lab: .venv/reader
	$(BIN)/jupyter-lab --ServerApp.root_dir=. book/index.ipynb

refresh: .venv/reader
	$(BIN)/python tools/refresh.py $(NB)
	$(BIN)/python tools/derive.py

# After make test-peers, its environment is used, so that ByzFL is timed too.
bench: .venv/reader
	set -e; for script in benchmarks/[!_]*.py; do \
	  echo "== $$script"; \
	  $(firstword $(wildcard .venv-peers/bin/python) $(BIN)/python) $$script; \
	done

mutants: .venv/developer
	$(BIN)/python tools/mutants.py $(ONLY)

test-binder: .venv/developer
	$(BIN)/python tools/binder.py

test-peers: .venv-peers/ready
	.venv-peers/bin/python -m pytest -o addopts= tests/peers

.venv-peers/ready: requirements-peers.txt pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r requirements-peers.txt
	touch $@

.venv/reader: requirements.txt pyproject.toml $(wildcard tools/lab/*.js* tools/lab/*.toml)
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: make PYTHON=..." * (sys.version_info < (3, 11)) or 0)'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/developer: .venv/reader requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
