#!/usr/bin/env bash
# Rebuild the ready model `base`, put it in the package, and measure it. Run it from the root.
set -euo pipefail
/usr/bin/time -f "fit: %E, peak memory %M kB" qe fit --config ready/base --resume
cp checkpoints/ready/base/model/* qe/pretrained/base/
qe test --model base --data.test mlqe-pe:all:test
