# Images, and the checks that are too long for CI.
BUILDER ?= docker build
IMAGE ?= egf-batch
TAG ?= $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' egf_batch/__init__.py)
BUILD = $(BUILDER) --file docker/Dockerfile $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) $(BUILD_ARGS)

.PHONY: image image-train image-test soak

image: ## Build the serving image; BUILDER, BASE_IMAGE, BUILD_ARGS, IMAGE and TAG change how
	$(BUILD) --target serving --tag $(IMAGE):$(TAG) .

image-train: ## Build the training image
	$(BUILD) --target training --tag $(IMAGE)-train:$(TAG) .

image-test: $(VENV)/.dev ## Run the built image as its CronJob would, with buildah; TRAINING=1 adds the training image
	EGF_TEST_NO_SKIPS=1 EGF_TEST_SHARED=$(DATA)/.. EGF_TEST_IMAGE=$(IMAGE):$(TAG) \
	EGF_TEST_TRAINING_IMAGE=$(if $(TRAINING),$(IMAGE)-train:$(TAG)) $(BIN)/pytest tests/system/image_check.py $(ARGS)

soak: $(VENV)/.dev ## Run 2024 day by day against MinIO, with data faults and retraining
	$(BIN)/python -m benchmarks.soak $(DATA)/de.parquet $(ARGS)
