#!/bin/bash
# All 24 groups and the default study, on the first 1,000, 500 and 500 rows of MLQE-PE's en-de.
# t5-small stands in for the model that made the translations, and the QE training set for its
# corpus. Samples and masks are fewer than the defaults, so that two cores need half an hour.
# It resumes if it is stopped. Usage: benchmarks/study_en_de.sh FOLDER
set -euo pipefail
mkdir -p "$1"
cd "$1"

python - <<'PYTHON'
import json
from qe.data.reader import Data

for split, count in (("train", 1000), ("dev", 500), ("test", 500)):
    with open(f"{split}.jsonl", "w") as file:
        for row in list(Data(f"mlqe-pe:en-de:{split}"))[:count]:
            names = ("pair", "source", "translation", "score", "log_probs")
            print(json.dumps({name: getattr(row, name) for name in names}), file=file)
PYTHON

shard() { # One process for each core is faster than one with two threads.
    for split in dev test train; do
        OMP_NUM_THREADS=1 qe features $split.jsonl --groups all --samples 6 --masks 10 \
            --nmt google-t5/t5-small --nmt-prefix "translate English to German: " \
            --corpus mlqe-pe:en-de:train --shard "$1/2" --output "$split.$1.parquet"
    done
}
shard 1 &
shard 2
wait $!

qe study --train train.jsonl --validation dev.jsonl --test test.jsonl \
    --features {train,dev,test}.{1,2}.parquet --output study
