export CGO_ENABLED = 0

PREFIX ?= $(HOME)/.local
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST ?= dist

.PHONY: all install dist test lint bench clean

all:
	go build -o bin/mrlaunch ./cmd/mrlaunch

install: all
	install -D bin/mrlaunch $(DESTDIR)$(PREFIX)/bin/mrlaunch

dist:
	rm -f $(DIST)/ringmr-*.tar.gz
	set -e; for arch in amd64 arm64; do \
		name=ringmr-$(VERSION)-linux-$$arch; \
		GOARCH=$$arch go build -trimpath -o $(DIST)/$$name/mrlaunch ./cmd/mrlaunch; \
		cp --parents -r README.md CHANGELOG.md cluster.toml docs examples/job.toml examples/batch examples/commands $(DIST)/$$name; \
		tar -C $(DIST) --owner=0 --group=0 -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done
	cd $(DIST) && sha256sum ringmr-*.tar.gz >SHA256SUMS

# The race detector needs cgo; the product does not. The tests in cmd and examples run
# binaries built as users get them, where it would see nothing.
test:
	CGO_ENABLED=1 go test -race $$(go list ./... | grep -Ev '/(cmd/|examples)')
	go test -count=1 -parallel 3 ./cmd/... ./examples/...
	go test -tags purego ./core/simd ./core/input ./core/mr

lint:
	go vet ./...
	GOARCH=arm64 go vet ./...
	golangci-lint run

bench: all
	go run ./cmd/mrbench $(BENCH)

clean:
	rm -rf bin dist out
