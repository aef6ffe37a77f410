#!/usr/bin/env bash
# Table 3 and Figure 2 of Cui et al., rebuilt on MLQE-PE en-zh. It resumes if run again.
#   benchmarks/table3.sh CORPUS [REGRESSOR]
# CORPUS is a gzipped TSV of English and Chinese, with a header. REGRESSOR is the model for the
# regressor's row; without it, regressor/cpu is trained. Results go to logs/table3/.
set -euo pipefail
out=logs/table3
runs=checkpoints/table3
mkdir -p "$out"

# Hold out every twentieth English sentence, with all its translations, for Figure 2.
gzip -dc "$1" | awk -F'\t' -v out="$out" '
    NR == 1 { print > (out "/corpus.tsv"); print > (out "/held-out.tsv"); next }
    !($1 in number) { number[$1] = ++count }
    { print > (out (number[$1] % 20 ? "/corpus.tsv" : "/held-out.tsv")) }'

fit() { # NAME OPTIONS...
    /usr/bin/time -f "$1: %E, peak memory %M kB" qe fit --name "table3/$1" --resume "${@:2}"
}
labels=(--data.train mlqe-pe:en-zh:train --data.validation mlqe-pe:en-zh:dev)

system() { # NAME RECIPE SHARE
    fit "predictor/$1" --config "predictor/$2" --config predictor/small \
        --data.train "$out/corpus.tsv" --data.share "$3" --trainer.max_epochs 3
    fit "$1" --config estimator --model.predictor "$runs/predictor/$1" "${labels[@]}" \
        --trainer.max_epochs 2
}

# These networks are small, so two runs on a core each are quicker than one run on two.
(
    export OMP_NUM_THREADS=1
    system qe-brain qe-brain 1.0
    system mtlm-quarter mtlm 0.25
    fit nuqe --config nuqe "${labels[@]}" --trainer.max_epochs 2
) &
(
    export OMP_NUM_THREADS=1
    system mtlm mtlm 1.0
    system masked-qe-brain masked-qe-brain 1.0
    fit quetch --config quetch "${labels[@]}"
)
wait $!
qe probe "$runs"/predictor/{qe-brain,masked-qe-brain,mtlm} --data "$out/held-out.tsv" \
    --output "$out/figure2.png" --json > "$out/figure2.jsonl"
[ $# -gt 1 ] || fit regressor --config regressor/cpu "${labels[@]}"


score() { # NAME MODEL
    [ -f "$out/$1.jsonl" ] || qe score mlqe-pe:en-zh:test --model "$2" --output "$out/$1.jsonl"
}
ensemble() { # METHOD MEMBERS...
    [ -d "$runs/$1" ] || qe ensemble "${@:2}" --method "$1" --data mlqe-pe:en-zh:dev --output "$runs/$1"
    score "$1" "$runs/$1"
}
export OMP_NUM_THREADS=1
(
    ensemble result "$runs"/{quetch,nuqe,qe-brain,masked-qe-brain,mtlm,mtlm-quarter}
    for name in quetch qe-brain masked-qe-brain mtlm mtlm-quarter; do score $name "$runs/$name"; done
    score regressor "${2:-$runs/regressor}"
) &
ensemble vote "$runs"/{quetch,nuqe,qe-brain,masked-qe-brain,mtlm,mtlm-quarter}
ensemble neural "$runs"/{qe-brain,masked-qe-brain,mtlm}
score nuqe "$runs/nuqe"
wait $!

qe evaluate mlqe-pe:en-zh:test --json > "$out/results.jsonl" \
    "$out"/{quetch,nuqe,qe-brain,masked-qe-brain,mtlm,mtlm-quarter,neural,result,vote,regressor}.jsonl
echo "Each system's metrics, intervals and comparisons are in $out/results.jsonl."
