#!/usr/bin/env bash
# Rebuild a ready model, put it in the package, and measure it. Run it from the root.
#   benchmarks/ready.sh base|large
set -euo pipefail
/usr/bin/time -f "fit: %E, peak memory %M kB" qe fit --config "ready/$1" --resume
mkdir -p "qe/pretrained/$1"
cp "checkpoints/ready/$1/model/"* "qe/pretrained/$1/"
qe score mlqe-pe:all:test --model "$1" --output "logs/ready/$1/test.jsonl"
python -m benchmarks.card mlqe-pe:all:test "logs/ready/$1/test.jsonl"
python -m benchmarks.gross_errors "$1"
