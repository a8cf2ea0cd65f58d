#!/usr/bin/env bash
# Writes the package splatcollide.v1 from proto/ into the given folder (default: src).
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${1:-$here/src}
proto=$here/../../proto
protoc -I"$proto" --python_out="$out" --pyi_out="$out" "$proto"/splatcollide/v1/*.proto
protoc -I"$proto" --grpc_out="$out" --plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" \
  "$proto"/splatcollide/v1/service.proto
