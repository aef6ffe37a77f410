# An overlay for any predictor: a size for two cores and some tens of thousands of pairs.
model:
  init_args:
    layers: 2
    hidden: 128
    heads: 4
    feed_forward: 512
    learning_rate: 3.0e-3
    warmup: 0.05
data:
  batch_tokens: 2048
  steps_per_epoch: 250
trainer:
  max_epochs: 4
