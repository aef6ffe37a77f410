# XLM-R large within 20 minutes on two cores, for one language pair of 7,000 rows.
seed_everything: 1
model:
  class_path: qe.training.regressor.RegressorModule
  init_args:
    encoder: FacebookAI/xlm-roberta-large
    layers: 19
    frozen_layers: 14
    adapter_rank: 16
    encoder_dropout: 0.0
    learning_rate: 5.0e-4
data:
  batch_size: 16
trainer:
  max_epochs: 2
