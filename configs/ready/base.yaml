# The ready model `base`: all seven pairs of MLQE-PE, from text alone, scoring from 0 to 100.
seed_everything: 1
model:
  class_path: qe.training.regressor.RegressorModule
  init_args:
    encoder: sentence-transformers/LaBSE
    revision: 836121a0533e5664b21c7aacc5d22951f2b8b25b
    layers: 11
    frozen_layers: 6
    mixed_layers: [6, 8]
    adapter_rank: 32
    encoder_dropout: 0.0
    learning_rate: 7.0e-4
data:
  train: mlqe-pe:all:train
  validation: mlqe-pe:all:dev
  test: mlqe-pe:all:test
  rescale: raw_score
  rewritten_share: 0.24
  batch_size: 32
trainer:
  max_epochs: 2
