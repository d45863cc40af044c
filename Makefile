SANDBOX ?= .sandbox
VERSION ?= 0.1.0
IMAGE ?= footfall:$(VERSION)

export CGO_ENABLED := 0
# Tests that need outside data read it from here, and skip without it.
ifneq ($(wildcard ../shared),)
export FOOTFALL_SHARED ?= $(abspath ../shared)
endif

# Tests that start servers are never cached. make lint runs vet.
GO_TEST := go test -vet=off -count=1 -timeout 60m -parallel 4
# Runs a command with one ClickHouse for all its test packages.
TESTENV := go run ./hack/testenv
# The test files that have the build tag $(1), their directories, and their tests' names joined by "|".
files_tagged = $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules '^//go:build $(1)' .)
packages_tagged = $(sort $(dir $(call files_tagged,$(1))))
tests_tagged = $(shell grep -ohP '^func \KTest\w+' $(call files_tagged,$(1)) | paste -sd '|')

.PHONY: build demo down lint generate verify image dist docker-build bench
.PHONY: test-unit test test-all test-web test-slow test-upgrade test-shards test-faults-once test-faults test-cluster

build: ## Build footfall and footfall-sandbox into bin/.
	go build -o bin/ ./cmd/...

demo: build ## Start the sandbox with the sample shop.
	bin/footfall-sandbox demo --dir $(SANDBOX)

down: ## Stop the sandbox. Its data stays.
	bin/footfall-sandbox down --dir $(SANDBOX)

test-unit: ## Run the Go tests that need no external process. Results are cached.
	go test -vet=off ./...

test: test-unit ## Also run the integration tests, on ClickHouse and envtest, and the end-to-end journeys.
	$(TESTENV) $(GO_TEST) -tags integration $(call packages_tagged,integration)

test-all: test test-web test-slow test-shards test-cluster ## Run every test but the long fault test. It needs root.

test-web: ## Run the unit tests of the SDK and the console, which need Node.js.
	hack/npm.sh sdk test
	hack/npm.sh console test

test-slow: ## Run the tests that are tagged slow.
	@$(TESTENV) $(GO_TEST) -tags integration,slow $(call packages_tagged,slow) -run '^($(call tests_tagged,slow))$$'

test-upgrade: ## Upgrade from each released version under traffic. test-slow includes this.
	$(GO_TEST) -tags integration,slow ./test/upgrade

test-shards: ## Run the real logs, the integration tests of storing and insights, and the main ones of builds, on two ClickHouse shards.
	FOOTFALL_SHARDED=1 $(TESTENV) $(GO_TEST) -tags integration ./workers/window ./internal/query/insight
	FOOTFALL_SHARDED=1 $(TESTENV) $(GO_TEST) -tags integration ./workers/build -run 'EqualsReference|Template_|SetsAside|Validates'
	FOOTFALL_SHARDED=1 $(GO_TEST) -tags integration,slow ./test/e2e -run TwoShards

test-faults-once: ## Inject each kill, freeze, restart and dropped connection once. test-slow includes this.
	$(GO_TEST) -tags integration,slow ./test/faults

test-faults: ## Run the long fault tests: a million events through kills and restarts, the limits, and a stalled release.
	$(GO_TEST) -tags integration,slow -v -p 1 ./test/faults ./test/upgrade -long

test-cluster: dist ## As root: install, use, upgrade and uninstall what dist packs, on a real kubelet and containerd.
	$(GO_TEST) -tags integration,slow -v ./test/install -archive $(CURDIR)/dist/footfall-$(VERSION)-linux-amd64.tar.gz

bench: ## Measure beside the alternatives. ONLY=name runs one, and SCALE=0.1 uses a tenth of the data.
	go test -tags integration,slow ./test/bench -run '^$$' -bench '(?i)$(ONLY)' -benchtime 1x -timeout 2h -scale $(or $(SCALE),1)

lint: ## Run the linters, on tests too.
	hack/lint.sh
	hack/npm.sh sdk lint
	hack/npm.sh console lint

generate: ## Write the CRDs, JSON Schemas, deep-copy methods, field reference, and bundles of the SDK and the console.
	hack/generate.sh

verify: ## Fail if a generated file, or go.mod, is stale.
	hack/verify.sh

image: ## Write the image to dist/image.tar, with no Docker. GOARCH=arm64 builds for Arm.
	hack/image.sh $(VERSION) $(IMAGE)

dist: image ## Pack the binaries, the manifest, the chart and the image into dist/.
	hack/dist.sh $(VERSION) $(IMAGE)

docker-build: ## Build the image with Docker.
	docker build --build-arg VERSION=$(VERSION) -t $(IMAGE) .
