.PHONY: build demo test soak fuzz bench lint goldens picture dist test-dist test-fleet test-modules test-system test-puppet8 clean

# The program is static. Building, linting and testing alike lets them share one set of compiled packages.
export CGO_ENABLED = 0

build:
	go build -ldflags "-X main.commit=$$(git describe --always --dirty --abbrev=12 2>/dev/null)" -o bin/repair ./cmd/repair

demo: build
	@scripts/install run
	@bin/repair demo

# Go's cache does not see Puppet, or a program that a test builds, so no result is taken from it. Many tests wait, which leaves room for one more.
CONCURRENT = ./engine ./engine/internal/puppetapi ./synth ./trace/internal/session ./tui ./internal/puppet ./internal/smt
test:
	@scripts/install test
	CGO_ENABLED=1 go test -race -count 1 -timeout 30m $(CONCURRENT); status=$$?; \
	go test -p $$(($$(nproc) + 1)) -count 1 -timeout 30m $$(go list ./... | grep -vxF "$$(go list $(CONCURRENT))") && exit $$status

# Each fuzz target in turn. `make test` runs only their seeds.
FUZZTIME = 30s
fuzz:
	@scripts/install test
	git grep -o '^func Fuzz\w*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")" || exit; \
	done

# Has real Puppet check the program on generated cases. Each failure is shrunk, and saved in bin/soak. Needs root.
CASES = 2000
SEED = $(shell date +%s)0000
soak:
	@scripts/install test
	@mkdir -p bin/soak
	go test -c -o bin/soak.test ./test/soak
	@[ "$$(id -u)" = 0 ] || { echo "make soak needs root, to mount a throw-away overlay of this machine." >&2; exit 2; }
	@bin/soak.test -test.run TestPuppetAgrees/generated -cases $(CASES) -seed $(SEED) -out bin/soak $(SOAKFLAGS)

# Edits the data of Debian's modules, and asks for each edit back. MODULEFLAGS=-kept-out takes those that development leaves alone.
test-modules:
	@scripts/install test
	modules=$$(scripts/debian-modules) && go test -v -count 1 -timeout 1h -tags modules ./test/roundtrip -run Debian -modules "$$modules" $(MODULEFLAGS)

bench:
	@scripts/install test
	go test -p 1 -timeout 2h -run '^$$' -bench . -benchmem ./...

lint:
	@scripts/install lint
	scripts/lint

# Rewrites the expected screens and the examples' expected output. Read the diff before you commit it.
goldens:
	go test ./tui ./engine/render ./engine ./synth ./examples -update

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

# Runs a real agent, sshd, Puppet Server and PuppetDB in a throw-away Debian root. SUITE=trixie takes Puppet 8. Needs root.
SUITE = bookworm
SERVERS = puppetserver puppetdb puppet-terminus-puppetdb postgresql dbconfig-no-thanks z3 git curl iproute2 procps hiera-eyaml bubblewrap \
	puppet-module-puppetlabs-stdlib puppet-module-puppetlabs-concat openssh-server sudo
test-fleet: build
	@scripts/install roots
	go mod download
	root=$$(scripts/debian-root servers $(SUITE) $(SERVERS)) && scripts/in-root "$$root" go test -v -count 1 -timeout 40m -tags fleet ./test/fleet $(FLEETFLAGS)

# Boots Debian with systemd under QEMU, and records there through ssh and sudo. ACCEL=kvm is faster where it works. Needs root.
ACCEL = tcg
SYSTEM = linux-image-amd64 systemd systemd-sysv udev dbus libpam-systemd openssh-server sudo rpm dnf createrepo-c \
	puppet z3 git bubblewrap strace iproute2 procps
test-system: build
	@scripts/install run dist roots system
	scripts/dist amd64
	root=$$(scripts/debian-root system $(SUITE) $(SYSTEM)) && unshare --net sh -c 'ip link set lo up && exec "$$@"' - \
		go test -v -count 1 -timeout 2h -tags system ./test/system -root "$$root" -accel $(ACCEL)

# Runs the tests on Debian 13, with its Puppet 8 and Z3, in a throw-away root. Needs root.
PACKAGES = ./...
test-puppet8:
	@scripts/install roots
	go mod download
	root=$$(scripts/debian-root tests trixie $$(scripts/install list)) && scripts/in-root "$$root" go test -count 1 -timeout 40m $(PACKAGES)

clean:
	rm -rf bin dist .tools
