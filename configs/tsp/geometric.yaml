# An overlay for the _fast configs: our geometric network, which attends to all nodes and can take help from the bound.
trainer:
  max_steps: 12000
  val_check_interval: 2000
model:
  init_args:
    network: geometric
    width: 64
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    learning_rate: 0.004
    weight_decay: 0
    warmup_steps: 100
    offsets: [-0.5, 0, 0.5, 1]
