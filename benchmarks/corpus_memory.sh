#!/usr/bin/env bash
# Peak memory of a short pre-training run on a corpus, and on ten times that corpus.
#   benchmarks/corpus_memory.sh CORPUS.tsv.gz
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
gzip -dc "$1" > "$scratch/1.tsv"
cd "$scratch"
{ cat 1.tsv; for _ in {2..10}; do tail -n +2 1.tsv; done; } > 10.tsv

for times in 1 10; do
    QE_CACHE_DIR=cache /usr/bin/time -f "$times times the corpus: %E, peak memory %M kB" \
        qe fit --config predictor/mtlm --config predictor/small --name "$times" \
        --data.train "$times.tsv" --trainer.max_steps 50
done
