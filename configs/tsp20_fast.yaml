# Our local network on one heuristic's tours of 20 nodes, on a CPU's budget.
seed_everything: 0
trainer:
  max_epochs: -1
  max_steps: 3000
  val_check_interval: 1000
  check_val_every_n_epoch: null
  gradient_clip_val: 1
model:
  class_path: dtsp.DecisionTransformer
  init_args:
    network: local
    returns: bound
    augment: true
    width: 48
    heads: 4
    encoder_layers: 2
    decoder_layers: 2
    standardise_returns: true
    learning_rate: 0.008
    weight_decay: 0.05
    warmup_steps: 20
    target: offset
    offsets: [-1, -0.5, 0, 0.5, 1, 2, 4, 8]
data:
  class_path: datamodules.tsp.TSPDataModule
  init_args:
    nodes: 20
    heuristic: fi
    train_instances: 128000
    val_instances: 500
    test_instances: 1000
    val_optima: 0
    test_optima: 200
    batch_size: 64
    eval_batch_size: 250
    seed: ${seed_everything}
