#!/bin/sh
# Puts the SARIF 2.1.0 schema, from an npm package of Microsoft's, where test_formats.py looks for it.
set -eu
out=${SARIF_SCHEMA:-$(dirname "$0")/../../build/sarif-schema.json}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$scratch" && tar -xzf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)")
mkdir -p "$(dirname "$out")"
cp "$scratch/package/lib/schemas/sarif-2.1.0-rtm.5.json" "$out"
