# The ready model `base`: all seven pairs of MLQE-PE, from text alone, scoring from 0 to 100.
seed_everything: 1
model:
  class_path: qe.training.regressor.RegressorModule
  init_args:
    encoder: FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
    layers: 10
    frozen_layers: 7
    adapter_rank: 16
    encoder_dropout: 0.0
    learning_rate: 8.0e-4
data:
  train: mlqe-pe:all:train
  validation: mlqe-pe:all:dev
  test: mlqe-pe:all:test
  rescale: raw_score
  ruined_share: 0.04
  batch_size: 32
trainer:
  max_epochs: 1
