PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test perf

run: .venv/.installed
	$(BIN)/bench run circuli --model yolov3

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

perf: .venv/.installed
	$(BIN)/pip install --quiet faster-coco-eval hotcoco
	$(BIN)/python scripts/perf

# mmengine requires the desktop build of OpenCV, which cannot load on a server with no libGL.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip uninstall --quiet --yes opencv-python
	$(BIN)/pip install --quiet --force-reinstall --no-deps opencv-python-headless
	touch $@
