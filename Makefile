.DEFAULT_GOAL := help

# The functions' architecture, in Lambda's words. It sets GOARCH and the template's parameter together.
# The default follows the answer that `sam deploy --guided` saved, so that a bare `sam build` does too.
ARCH ?= $(if $(shell grep -sE 'Architecture=[\"]*x86_64' samconfig.toml),x86_64,arm64)
# Before the first tag it counts the commits, so that `sexton doctor` can tell which of two versions is older.
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || \
  { commits=$$(git rev-list --count HEAD 2>/dev/null) && echo "v0.0.0-$$commits-g$$(git describe --always --dirty)"; } || \
  echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
SEXTON_TOOLS ?= $(HOME)/.cache/sexton/tools

# It sets FUNCTIONS, and the FOLDER_ of each. `make generate` must work without it.
-include functions/functions.mk
export ARCH FUNCTIONS SEXTON_TOOLS

TOOLS := $(SEXTON_TOOLS)/bin
GOARCH_arm64 := arm64
GOARCH_x86_64 := amd64
LAMBDA_GOARCH = $(or $(GOARCH_$(ARCH)),$(error ARCH is '$(ARCH)', but must be arm64 or x86_64))

.PHONY: help demo test race lint e2e e2e-puppet e2e-directory tools generate install build deploy dist soak guards

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Watch Sexton clean up a local fleet (needs only Go)
	go run ./scripts/sexton-demo

# Some packages mostly wait, so more of them run at once than there are cores. `make lint` does the vetting.
# The tags are the functions' own. They leave out code that would make each test's binary twice as large.
TEST_TAGS := lambda.norpc,grpcnotrace
GO_TEST = go test -vet=off -tags $(TEST_TAGS) -p $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 2)))

# The slowest packages start first. The benchmarks' package has no test, and is slow to link.
TESTED = go list ./shared/tests/... ./... | grep -v -e /tests/bench -e '/tests/simulation$$'
# These repeat a whole scene for each of its calls, so `make faults` has them, beside the simulation.
EACH_CALL := WhicheverCall|Kill.*AtAnyCall

# The tests run faster if they collect garbage less often. The compiler would
# then take gigabytes for EC2's client, so `go list -export` first compiles as usual.
COMPILE = go list -tags $(TEST_TAGS) -export -test
COLLECT_SELDOM = GOGC=400

test: ## Run the tests (needs only Go)
	$(COMPILE) $$($(TESTED)) >/dev/null
	$(COLLECT_SELDOM) $(GO_TEST) -skip '$(EACH_CALL)' $$($(TESTED))

# The simulation takes one call at a time, so it has no race to find. Only the drain's seeds run calls side by side.
# The failing calls and the killed selftests repeat other tests' runs hundreds of times, so only `make faults` has those.
race: export CGO_ENABLED = 1
race: export GORACE = atexit_sleep_ms=0
race: ## Run them again with the race detector, which takes several times as long (needs a C compiler)
	$(COMPILE) -race $$($(TESTED)) >/dev/null
	$(COLLECT_SELDOM) $(GO_TEST) -race -timeout 40m -skip 'WhicheverCall|SelftestKilledAtAnyCall' $$($(TESTED))
	$(COLLECT_SELDOM) $(GO_TEST) -race -run DrainingHolds ./shared/tests/simulation

.PHONY: faults
faults: ## Simulate 550 histories under faults, fail each call of every cleaner in turn, and kill the CLI at each of its calls (needs only Go)
	$(COMPILE) ./shared/tests/simulation ./shared/tests/conformance ./shared/tests/cli >/dev/null
	$(COLLECT_SELDOM) $(GO_TEST) ./shared/tests/simulation
	$(COLLECT_SELDOM) $(GO_TEST) -run '$(EACH_CALL)' ./shared/tests/conformance ./shared/tests/cli

# STORE_COUNTS=1 writes a passing run's counts into docs/simulation.md.
SOAKED := BothPromises|PackersLeftovers|ComputerAccount|DrainingHolds|VolumesAndInterfaces
soak: ## Simulate 100,000 seeded histories under faults (needs only Go)
	$(COMPILE) ./shared/tests/simulation >/dev/null
	$(COLLECT_SELDOM) $(GO_TEST) -count=1 -timeout 0 -v -run '$(SOAKED)' ./shared/tests/simulation \
	  -seeds 100000 -drain-seeds 200 -attachment-seeds 100 $(if $(STORE_COUNTS),-store-counts)

# Each is tried first with the seed that last caught it. STORE_SEEDS=1 rewrites the file that holds those seeds.
guards: ## Take out each guard and plant each mutant in turn, and see the simulation catch it (needs only Go)
	go test -vet=off -tags $(TEST_TAGS),guards -count=1 -timeout 30m -v -run EachGuard ./shared/tests/simulation \
	  $(if $(STORE_SEEDS),-store-seeds)

# The linter's cache holds paths, so one that two checkouts share reports the
# other's files. Each path has its own, outside the checkout, where it outlasts a fresh clone.
lint: tools ## Check the Go code, the templates and the examples
	go vet -tags e2e,puppet,samba ./... ./.ci/pack
	GOLANGCI_LINT_CACHE="$(SEXTON_TOOLS)/lint-cache$(CURDIR)" "$(TOOLS)/golangci-lint" run ./... ./.ci/pack
	.ci/check-templates

e2e: tools ## Run the built functions under the Lambda emulator, against moto, goiardi and Consul, and the HTML page in Chromium
	go test -vet=off -tags $(TEST_TAGS),e2e -count=1 -parallel 4 -timeout 30m -v ./shared/tests/e2e ./shared/tests/destroy \
	  ./shared/cli/report ./shared/clients/consulapi

# The server's network has only loopback, so the modules are fetched first.
e2e-puppet: tools ## Run the Puppet function against Debian's Puppet Server and PuppetDB (needs root and Java; takes minutes)
	go mod download
	.ci/with-puppet go test -vet=off -tags $(TEST_TAGS),e2e,puppet -count=1 -p 1 -timeout 30m -v -run RealPuppet \
	  ./shared/clients/puppetapi ./shared/tests/e2e

POWERSHELL := $(SEXTON_TOOLS)/powershell
e2e-directory: tools $(POWERSHELL)/bin/pwsh ## Run the directory function against two of Debian's Samba servers, and the Windows drain scripts in PowerShell (needs root)
	go mod download
	.ci/with-samba go test -vet=off -tags $(TEST_TAGS),e2e,samba -count=1 -p 1 -timeout 15m -v -run 'RealSamba|WindowsScript' \
	  ./shared/clients/adapi ./shared/tests/documents ./shared/tests/e2e

$(POWERSHELL)/bin/pwsh:
	micromamba create --yes --quiet --prefix "$(POWERSHELL)" --override-channels --channel conda-forge powershell=7.6.6

tools: ## Install the programs that lint and e2e run, outside the checkout
	@.ci/tools

generate: ## Write the template, the operator's policies, the build list and the reference docs from the catalog
	go run ./scripts/generate

install: ## Install sexton and sexton-demo into Go's bin folder
	go install -ldflags "-X main.version=$(VERSION)" ./scripts/sexton ./scripts/sexton-demo

# SAM does not tell make the architecture, so it is given a template that admits only the one being built.
build: ## Build the functions with SAM; ARCH=x86_64 suits `sam local invoke` on an x86 host
	@command -v sam >/dev/null || { \
	  echo "The AWS SAM CLI is missing: see https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/install-sam-cli.html" >&2; \
	  echo "docs/deployment.md also shows how to deploy with the AWS CLI alone." >&2; \
	  exit 1; }
	@mkdir -p build
	.ci/pin-architecture $(ARCH) "$(VERSION)" <template.yaml >build/template.yaml
	sam build --template-file build/template.yaml --base-dir .

deploy: build ## Build, then deploy with SAM's guided questions
	@if grep -s 'Architecture=' samconfig.toml | grep -qv 'Architecture=[\"]*$(ARCH)'; then \
	  echo "samconfig.toml has another Architecture than ARCH=$(ARCH). Set ARCH to match, or edit that file." >&2; \
	  exit 1; fi
	sam deploy --guided $(if $(wildcard samconfig.toml),,--stack-name sexton)

dist: ## Build release archives, function zips and their template into dist/; PLATFORMS narrows it
	.ci/dist "$(VERSION)" $(PLATFORMS)

# `sam build` calls these, one for each function's logical ID, and sets ARTIFACTS_DIR.
# X-Ray links gRPC, whose tracing pages would keep every method of the EC2 client in the binary.
.PHONY: $(FUNCTIONS:%=build-%)
$(FUNCTIONS:%=build-%): build-%:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(LAMBDA_GOARCH) \
	  go build -tags lambda.norpc,grpcnotrace -trimpath -buildvcs=false -ldflags "-s -w" \
	  -o "$(or $(ARTIFACTS_DIR),build/$(FOLDER_$*))/bootstrap" ./functions/$(FOLDER_$*)

# `make invoke` needs `sexton-demo --serve` running, with DIR as its --dir.
DIR ?= .sexton-demo
EVENT ?= $(DIR)/events/$(FOLDER_$(FUNCTION)).json

.PHONY: serve invoke
serve: ## Leave a local sandbox running, for the CLI and for `make invoke`
	go run ./scripts/sexton-demo --serve --dir "$(DIR)"

invoke: ## Run one function under the Lambda emulator, against that sandbox: FUNCTION=ClearEfs [EVENT=file]
	$(if $(FOLDER_$(FUNCTION)),,$(error FUNCTION is '$(FUNCTION)', but must be one of $(FUNCTIONS)))
	@test -x "$(TOOLS)/aws-lambda-rie" || .ci/tools
	@$(MAKE) -s build-$(FUNCTION) ARCH=$(subst amd64,x86_64,$(shell go env GOHOSTARCH)) ARTIFACTS_DIR=build/invoke/$(FUNCTION)
	@go run ./scripts/sexton-demo invoke $(FUNCTION) "$(EVENT)" --dir "$(DIR)" \
	  --bootstrap build/invoke/$(FUNCTION)/bootstrap --emulator "$(TOOLS)/aws-lambda-rie"

.PHONY: bench fuzz
BENCH ?= .
bench: ## Measure time, calls and memory against the sandbox (Linux; slow, so narrow it with BENCH=pattern)
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./shared/tests/bench ./shared/tests/cli

FUZZTIME ?= 30s
fuzz: ## Fuzz each parser for FUZZTIME
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' shared scripts | sed 's|/[^/]*:func | |' | \
	  while read -r package target; do \
	    go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "./$$package" || exit 1; done
