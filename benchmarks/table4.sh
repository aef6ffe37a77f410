#!/usr/bin/env bash
# Table 4 of Wang et al.: regressor/paper on six pairs, with no features, with the best group, and
# with the best set of groups, both chosen on dev. It needs a GPU, and resumes if run again.
#   benchmarks/table4.sh [TABLES]
# TABLES is a folder with PAIR.parquet for each pair: `qe features --groups all` on its three
# splits, with the model that translated it. A table that isn't there is made with p_step alone,
# which is all that MLQE-PE's own files allow.
set -euo pipefail
tables=${1:-logs/table4/features}
mkdir -p "$tables"

for pair in si-en ne-en et-en ro-en en-de en-zh; do
    [ -f "$tables/$pair.parquet" ] ||
        qe features "mlqe-pe:$pair:"{train,dev,test} --groups p_step --output "$tables/$pair.parquet"
    qe study --config regressor/paper --output "logs/table4/$pair" --features "$tables/$pair.parquet" \
        --train "mlqe-pe:$pair:train" --validation "mlqe-pe:$pair:dev" --test "mlqe-pe:$pair:test"
done
