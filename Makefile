# Each target sets up what it needs: system packages, then a virtual environment in .venv.
export PYTHON ?= python3
BIN := .venv/bin
PROGRAMS ?= 10000
SEED ?= 0

.PHONY: demo test lint bench fuzz soak clean egl history development

demo: .venv/.demo | egl
	$(BIN)/python examples/demo.py

test: lint history
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -q

lint: development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

bench: development
	$(BIN)/python benchmarks/run.py

fuzz: development
	PYTHONPATH=tests $(BIN)/python -m fuzz --programs $(PROGRAMS) --seed $(SEED)
	$(BIN)/python tests/cuda/random_kernels.py 0 500

soak: .venv/.demo | egl
	$(BIN)/python benchmarks/soak.py

clean:
	rm -rf .venv node_modules build dist out *.egg-info

egl:
	@.ci/system-packages egl

# tests/release runs the released code, which a shallow clone lacks.
history: development
	@[ "$$(git rev-parse --is-shallow-repository)" != true ] || git fetch --quiet --unshallow

development: .venv/.dev node_modules/.installed | egl
	@.ci/system-packages browser

$(BIN)/pip:
	@.ci/system-packages python
	$(PYTHON) -m venv .venv

.venv/.demo: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable . matplotlib
	@touch $@

.venv/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

node_modules/.installed: package.json
	@.ci/system-packages node
	npm install --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@
