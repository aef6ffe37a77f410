# Wang et al., §3.6: XLM-R large, fully fine-tuned. Its first token, joined with the normalised
# features, goes into one linear layer, with the squared error of the score as the only loss.
# The schedule is that of the paper's baseline, TransQuest. It needs a GPU.
seed_everything: 1
model:
  class_path: qe.training.regressor.RegressorModule
  init_args:
    encoder: FacebookAI/xlm-roberta-large
    head: first_token
    head_dropout: 0.0
    loss_weights: {score: 1.0}
    learning_rate: 2.0e-5
    warmup: 0.1
    weight_decay: 0.0
data:
  batch_size: 8
trainer:
  max_epochs: 3
