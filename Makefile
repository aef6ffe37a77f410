PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Tune the ready model on the shipped sample, test it, and score with it.
demo: install
	rm -rf logs/qe-demo checkpoints/qe-demo
	$(BIN)/qe fit --config adapt --name qe-demo \
		--data.train sample:train --data.validation sample:dev --data.test sample:test
	$(BIN)/qe test --name qe-demo
	$(BIN)/qe score sample:test --model checkpoints/qe-demo/model --format table

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two workers with a thread each: the tests' models are too small to gain from more.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
