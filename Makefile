export CGO_ENABLED = 0

.PHONY: all test lint bench clean

all:
	go build -o bin/mrlaunch ./cmd/mrlaunch

# The race detector needs cgo; the product does not. The tests in cmd and examples run
# binaries built as users get them, where it would see nothing.
test:
	CGO_ENABLED=1 go test -race $$(go list ./... | grep -Ev '/(cmd/|examples)')
	go test -count=1 ./cmd/... ./examples/...
	go test -tags purego ./core/simd ./core/input ./core/mr

lint:
	go vet ./...
	GOARCH=arm64 go vet ./...
	golangci-lint run

bench: all
	go run ./cmd/mrbench $(BENCH)

clean:
	rm -rf bin out
