# The estimator of Cui et al. on a frozen predictor, which --model.predictor names.
seed_everything: 1
model:
  class_path: qe.training.estimator.EstimatorModule
  init_args:
    hidden: 512
    loss_weights: {hter: 1.0, words: 1.0, gaps: 1.0}
    learning_rate: 1.0e-3
data:
  batch_size: 32
trainer:
  max_epochs: 3
