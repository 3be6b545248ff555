# Written for GNU Make 3.81, which macOS ships.

PROFILE ?= default
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
BASE := .venv/base-installed
DEV := .venv/dev-installed

SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	if $$name -c '$(SUPPORTED)' 2>/dev/null; then echo $$name; break; fi; done)
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

# Users' paths and addresses travel in the environment, where neither make nor a shell reads them.
unexport STUDY CLUSTER
MAKEOVERRIDES :=
ifneq ($(value STUDY),)
export AEROGAZE_STUDY := $(value STUDY)
endif
ifneq ($(value CLUSTER),)
export AEROGAZE_CLUSTER := $(value CLUSTER)
reproduce: $(DEV)
endif

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: reproduce examples test try-it lab site bench lint clean help

reproduce: $(BASE) ## Run the study into reports/ (under half an hour; PROFILE=quick takes minutes)
ifneq ($(value STUDY),)
	@$(BIN)/python -m aerogaze.study.cli run-study --profile $(PROFILE)
else
	@$(BIN)/python -m aerogaze.study.reproduce --profile $(PROFILE) $(ONLY)
endif

examples: $(BASE) ## Run the two example studies, into reports/examples/ (minutes)
	@$(BIN)/python -m aerogaze.study.cli run-study example/study.toml
	@$(BIN)/python -m aerogaze.study.cli run-study example/fixations/study.toml
	@mkdir -p reports/examples
	@cp example/study_report/report.html reports/examples/gaze.html
	@cp example/fixations/study_report/report.html reports/examples/fixations.html
	@cp example/fixations/study_report/figures/your_recordings_time_course.png reports/examples/fixations.png

test: $(DEV) ## Run the tests, then the quick study (about 10 minutes)
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile
	$(BIN)/python -m aerogaze.study.reproduce --profile quick
	$(BIN)/python -m pytest -q tests/notebooks/try_it.py -k "02_1 or 04_3 or 05_1_geometric"

try-it: $(DEV) ## Make every "Try it" change in the notebooks, and check what follows (slow)
	$(BIN)/python -m pytest -q tests/notebooks/try_it.py

lab: $(BASE) ## Open the notebooks in JupyterLab
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

site: $(DEV) ## Turn the committed reports and docs into a book in build/site/
	$(BIN)/python docs/site/build.py

bench: $(DEV) ## Time every feature beside its peers, into reports/ (about 15 minutes)
	@$(BIN)/python -m aerogaze.study.reproduce --profile $(PROFILE) --force benchmarks

lint: $(DEV) ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean: ## Remove build/ and the cache; keep reports/, downloads and .venv
	rm -rf build data/derived

help: ## Show this menu
	@sed -n 's/^\([a-z-]*\):.* ## /\1|/p' Makefile | awk -F'|' '{printf "make %-10s %s\n", $$1, $$2}'
	@echo
	@echo "Options for reproduce: PROFILE=quick|paper  ONLY=04  STUDY=path/study.toml  CLUSTER=address"

$(BASE): requirements.txt pyproject.toml
	@"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "aerogaze needs Python 3.11, 3.12 or 3.13, the versions that its pinned packages support."; \
		echo "Install one, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python3.12"; exit 1; }
	@echo "Setting up .venv. The first time, this takes a few minutes."
	@test -x $(BIN)/pip || "$(PYTHON)" -m venv .venv
	@if [ "$$(uname)" = Linux ]; then \
		$(PIP) --no-deps --retries 0 --timeout 10 --index-url $(TORCH_CPU_INDEX) \
			"$$(grep '^torch==' requirements.txt)" 2>/dev/null || \
		echo "PyTorch's CPU index is out of reach, so torch may bring several GB of CUDA."; fi
	@$(PIP) -r requirements.txt
	@$(PIP) --no-deps -e .
	@touch $@

$(DEV): requirements-dev.txt $(BASE)
	@$(PIP) -r requirements-dev.txt
	@touch $@
