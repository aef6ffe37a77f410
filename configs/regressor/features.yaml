# The setting of Wang et al.: `large`, tuned further with the translating model's uncertainty.
# Give it a table with p_step in --data.features; any other groups in the tables are read too.
seed_everything: 1
model:
  class_path: qe.training.regressor.AdaptModule
  init_args:
    start: large
    token_log_probs: true
    learning_rate: 1.0e-3
    encoder_learning_rate: 5.0e-5
data:
  train: mlqe-pe:all:train
  validation: mlqe-pe:all:dev
  test: mlqe-pe:all:test
  rescale: raw_score
  batch_size: 32
trainer:
  max_epochs: 1
  limit_train_batches: 0.15
