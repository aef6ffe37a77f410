# The ready model `large`: all seven pairs of MLQE-PE, from text alone, scoring from 0 to 100.
seed_everything: 1
model:
  class_path: qe.training.regressor.RegressorModule
  init_args:
    encoder: FacebookAI/xlm-roberta-large
    revision: c23d21b0620b635a76227c604d44e43a9f0ee389
    layers: 19
    frozen_layers: 14
    mixed_layers: [14, 17]
    adapter_rank: 32
    encoder_dropout: 0.0
    learning_rate: 6.0e-4
    encoder_learning_rate: 4.0e-4
data:
  train: mlqe-pe:all:train
  validation: mlqe-pe:all:dev
  test: mlqe-pe:all:test
  rescale: raw_score
  rewritten_share: 0.22
  batch_size: 32
trainer:
  max_epochs: 1
