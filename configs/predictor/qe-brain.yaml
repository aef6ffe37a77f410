# QE Brain (Fan et al.): a decoder in each direction predicts every target token.
# This is the paper's size, for millions of pairs on a GPU; overlay predictor/small for two cores.
seed_everything: 1
model:
  class_path: qe.training.predictor.PredictorModule
  init_args:
    decoder: bidirectional
    mask_rate: 0.0
    layers: 6
    hidden: 512
    heads: 8
    feed_forward: 2048
    learning_rate: 5.0e-4
    warmup: 0.02
data:
  batch_tokens: 8192
  steps_per_epoch: 5000
trainer:
  max_epochs: 40
