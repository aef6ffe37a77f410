# An overlay: log to Weights & Biases too. This uploads the config, the metrics, and the texts of
# the worst predictions. Run `wandb login` first, or set WANDB_MODE=offline.
wandb:
  project: qe
