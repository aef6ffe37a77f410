# QUETCH (Kreutzer et al.): word tags from the QE labels alone, and HTER as the share of BAD words.
seed_everything: 1
model:
  class_path: qe.training.window_tagger.WindowTaggerModule
  init_args:
    body: quetch
    bad_weight: 3.0
    learning_rate: 2.0e-3
data:
  batch_size: 32
trainer:
  max_epochs: 4
