# Tune a ready model on a few hundred of your own labels or post-edits. The model that it starts
# from is validated first, and is kept unless an epoch beats it.
seed_everything: 1
model:
  class_path: qe.training.regressor.AdaptModule
  init_args:
    start: base
    learning_rate: 1.0e-4
data:
  batch_size: 16
trainer:
  max_epochs: 5
