.PHONY: build demo test bench lint goldens picture dist test-dist clean

# The program is static. Building, linting and testing alike lets them share one set of compiled packages.
export CGO_ENABLED = 0

build:
	go build -ldflags "-X main.commit=$$(git describe --always --dirty --abbrev=12 2>/dev/null)" -o bin/repair ./cmd/repair

demo: build
	@scripts/install run
	@bin/repair demo

test:
	@scripts/install test
	go test -timeout 10m ./...

bench:
	@scripts/install test
	go test -p 1 -timeout 2h -run '^$$' -bench . -benchmem ./...

lint:
	@scripts/install lint
	scripts/lint

# Rewrites the expected screens and the examples' expected output. Read the diff before you commit it.
goldens:
	go test ./tui ./internal/page ./examples -update

picture: build
	@scripts/install run
	go run ./scripts/picture -o docs/picker.svg -size 120x32 -keys j -- bin/repair demo surge

dist:
	@scripts/install dist
	scripts/dist

# Runs the demo from the .deb and from a fresh clone, each in a throw-away overlay. Needs root.
test-dist: dist
	@scripts/install test
	go test -count 1 -timeout 30m -tags dist ./packaging

clean:
	rm -rf bin dist .tools
