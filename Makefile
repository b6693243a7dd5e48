# Each target sets up what it needs: system packages, then a virtual environment in .venv.
export PYTHON ?= python3
# With this set, each process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
PROGRAMS ?= 10000
SEED ?= 0
MESA ?= 26
QUICK_TESTS := tests/compiler/frontend/test_language.py tests/compiler/frontend/test_diagnostics.py tests/api/test_kernel.py \
	tests/conformance/test_language.py

.PHONY: demo test quick test-mesa test-wine lint snapshots bench fuzz soak clean egl history development

demo: .venv/.demo | egl
	$(BIN)/python examples/demo.py

test: lint history
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -q

# For the edit loop: the cheap checks, and the language on one profile. TESTS names other tests.
quick: .venv/.dev | egl
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest --no-browser -q -x --failed-first $(or $(TESTS),$(QUICK_TESTS) -k "not (minimal or webgl2 or webgl1-float)")

# These two need micromamba, and are not part of CI.
test-mesa: history
	.ci/with-mesa $(MESA) $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -q --no-browser $(TESTS)

# pytest must open a device before any subprocess does: under Wine, that one's pipes would never close.
test-wine: .venv/.dev
	.ci/wine-python examples/demo.py
	.ci/wine-python -m pytest -p no:cacheprovider -q --no-browser $(or $(TESTS),tests/conformance tests/api tests/runtime)

lint: development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

snapshots: .venv/.dev | egl
	PYTHONPATH=tests $(BIN)/python -m snapshots

bench: development
	$(BIN)/python benchmarks/run.py

fuzz: development
	PYTHONPATH=tests $(BIN)/python -m fuzz --programs $(PROGRAMS) --seed $(SEED)
	PYTHONPATH=tests $(BIN)/python -m fuzz.array_programs $(SEED) 500
	$(BIN)/python tests/cuda/random_kernels.py 0 500
	PYTHONPATH=tests $(BIN)/python -m fuzz.mutations --programs 3000 --seed $(SEED)

soak: .venv/.demo | egl
	$(BIN)/python benchmarks/soak.py

clean:
	rm -rf .venv node_modules build dist out *.egg-info

egl:
	@.ci/system-packages egl

# tests/release runs the released code, which a shallow clone lacks.
history: development
	@[ "$$(git rev-parse --is-shallow-repository)" != true ] || git fetch --quiet --unshallow

development: .venv/.dev .venv/pytest6/.installed .venv/pyodide/.installed node_modules/.installed | egl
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

# The oldest pytest that the plugin supports.
.venv/pytest6/.installed: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --no-warn-conflicts --upgrade --target $(@D) 'pytest==6.2.5'
	@touch $@

# Wheels for the Pyodide in package.json.
.venv/pyodide/.installed: | $(BIN)/pip
	$(BIN)/pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: --python-version 3.14 \
		--platform pyemscripten_2026_0_wasm32 --dest $(@D) numpy micropip
	@touch $@

node_modules/.installed: package.json
	@.ci/system-packages node
	npm install --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@
