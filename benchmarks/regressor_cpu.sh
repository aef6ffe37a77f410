#!/usr/bin/env bash
# regressor/cpu on one pair of MLQE-PE: from text alone, and then with p_step.
# For the time of a first run, point QE_CACHE_DIR at an empty folder. It resumes if run again.
#   benchmarks/regressor_cpu.sh [PAIR] [text|p_step]...
set -euo pipefail
pair=${1:-et-en}
variants=("${@:2}")
[ ${#variants[@]} -gt 0 ] || variants=(text p_step)
data=(--data.train "mlqe-pe:$pair:train" --data.validation "mlqe-pe:$pair:dev" --data.test "mlqe-pe:$pair:test")

for variant in "${variants[@]}"; do
    features=()
    if [ "$variant" = p_step ]; then
        mkdir -p logs
        qe features "mlqe-pe:$pair:"{train,dev,test} --groups p_step --output "logs/$pair-p_step.parquet"
        features=(--data.features "logs/$pair-p_step.parquet")
    fi
    /usr/bin/time -f "fit: %E, peak memory %M kB" \
        qe fit --config regressor/cpu --name "cpu/$pair-$variant" --resume "${data[@]}" "${features[@]}"
    qe test --name "cpu/$pair-$variant"
done
