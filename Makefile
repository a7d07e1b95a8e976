MANIFEST ?= demo
OUT ?= corpus/demo
MODEL ?= models/$(notdir $(OUT:%/=%))
EVALUATION ?= evaluations/$(notdir $(MODEL:%/=%))
PORT ?= 4200
VLLM_VERSION ?= 0.36.0
# Separate from .python-version, since vLLM 0.36 requires Python below 3.15 and uv ignores that bound.
VLLM_PYTHON ?= 3.14
DATATROVE_PYTHON ?= 3.14
# Any Python 3. It only installs uv, where that is not on the PATH.
PYTHON ?= python3

BIN := .venv/bin
UV := $(or $(shell command -v uv),.venv-uv/bin/uv)
CREATE_ENVIRONMENT := $(UV) venv --quiet --clear
INSTALL_WHEELS := $(UV) pip install --quiet --only-binary :all:
INSTALL_PROJECT := $(INSTALL_WHEELS) --python .venv --constraint constraints.txt --editable
# Trust the same certificate authorities as the system's other programs.
export UV_SYSTEM_CERTS ?= true

# Without vLLM, a GPU gets one, in a separate environment since its pins conflict with Prefect's.
# A CPU gets `transformers serve`.
ifeq ($(HERO_VLLM)$(shell command -v vllm),)
ifneq ($(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),)
export HERO_VLLM := $(CURDIR)/.venv-vllm/bin/vllm
ENGINE := .venv-vllm/$(VLLM_VERSION).installed
else
ENGINE := .venv/serving.installed
endif
endif

# A manifest whose generators all have a base_url needs no engine, and no torch.
NEEDS_ENGINE := import sys, hero_data; \
	sys.exit(all(generator.base_url for generator in hero_data.load_manifest(sys.argv[1]).generators))

.PHONY: dataset serve train evaluate test lint bench bench-detector engine constraints

dataset: .venv/installed
	@if $(BIN)/python -c '$(NEEDS_ENGINE)' "$(MANIFEST)" 2>/dev/null; then $(MAKE) -s engine ENGINE=$(ENGINE); fi
	@HERO_TRAIN_COMMAND='make train evaluate OUT={corpus}' $(BIN)/hero-data build "$(MANIFEST)" --out "$(OUT)"

serve: .venv/train.installed engine
	@$(BIN)/hero-data serve --port $(PORT)

# Only the demo's model is overwritten by default.
train: .venv/train.installed
	@$(BIN)/hero-data train "$(OUT)" --out "$(MODEL)" $(if $(filter models/demo,$(MODEL)),--overwrite)

evaluate: .venv/train.installed
	@$(BIN)/hero-data evaluate "$(MODEL)" "$(OUT)" --out "$(EVALUATION)"

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/dev.installed .venv-datatrove/installed engine
	$(BIN)/python -m benchmarks.corpus --peer-python .venv-datatrove/bin/python $(ARGS)

bench-detector: .venv/dev.installed
	$(BIN)/python -m benchmarks.detector "$(OUT)" $(ARGS)

engine: $(ENGINE)

constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --only-binary :all: --no-annotate --extra dev pyproject.toml \
		--custom-compile-command 'make constraints' --output-file constraints.txt

# From /, because pyenv's python3 fails here unless pyenv has the version in .python-version.
.venv-uv/bin/uv:
	@echo "Installing uv into .venv-uv" >&2
	@cd / && $(PYTHON) -m venv "$(CURDIR)/.venv-uv" || { \
		echo "$(PYTHON) cannot create a virtual environment. Install uv (https://docs.astral.sh/uv/)." >&2; exit 2; }
	@.venv-uv/bin/python -m pip install --quiet --only-binary :all: uv

.venv/created: .python-version | $(UV)
	@$(CREATE_ENVIRONMENT) --python $$(cat .python-version) .venv
	@touch $@

.venv/installed: pyproject.toml constraints.txt .venv/created
	@echo "Installing hero-data into .venv" >&2
	@$(INSTALL_PROJECT) .
	@touch $@

.venv/%.installed: pyproject.toml constraints.txt .venv/created
	@echo "Installing hero-data's $* extra into .venv" >&2
	@$(INSTALL_PROJECT) ".[$*]"
	@touch $@ .venv/installed

.venv-vllm/%.installed: | $(UV)
	@echo "Installing vLLM $* into .venv-vllm" >&2
	@$(CREATE_ENVIRONMENT) --python $(VLLM_PYTHON) .venv-vllm
	@$(INSTALL_WHEELS) --python .venv-vllm "vllm==$*"
	@touch $@

.venv-datatrove/installed: | $(UV)
	@$(CREATE_ENVIRONMENT) --python $(DATATROVE_PYTHON) .venv-datatrove
	@$(INSTALL_WHEELS) --python .venv-datatrove datatrove==0.10.1 aiofiles aiosqlite httpx orjson xxhash
	@touch $@
