# An overlay: use every GPU of this node. For several nodes, add --trainer.num_nodes.
trainer:
  strategy: ddp
  devices: auto
