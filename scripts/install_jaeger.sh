#!/usr/bin/env bash
# Builds Jaeger from its Go module, once, and prints where it is. This build has the API but no UI.
set -euo pipefail

version=v1.75.0
program="${XDG_CACHE_HOME:-$HOME/.cache}/veery/jaeger-$version"

if [[ ! -x "$program" ]]; then
    command -v go >/dev/null || { echo "Building Jaeger needs Go: see https://go.dev/doc/install" >&2; exit 1; }
    echo "Building Jaeger $version, which takes a few minutes the first time" >&2
    module="github.com/jaegertracing/jaeger@$version"
    # `go install` refuses a module that has a replace directive.
    go mod download "$module"
    go build -C "$(go env GOMODCACHE)/$module" -buildvcs=false -o "$program.$$" ./cmd/jaeger
    mv "$program.$$" "$program"
fi
echo "$program"
