# The run that made dtsp/shipped.ckpt, which is its model.ckpt. docs/tours.md has the model's card.
seed_everything: 0
trainer:
  max_epochs: -1
  max_steps: 6750
  val_check_interval: 2000
  check_val_every_n_epoch: null
  gradient_clip_val: 1
model:
  class_path: dtsp.DecisionTransformer
  init_args:
    network: geometric
    returns: bound
    augment: true
    bound_edges: true
    alpha: 0.7
    width: 64
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    standardise_returns: true
    learning_rate: 0.004
    warmup_steps: 100
    target: offset
    offsets: [-0.25, 0, 0.25, 0.5]
    compare_targets: false
data:
  class_path: datamodules.tsp.TSPDataModule
  init_args:
    nodes: [20, 50, 100]
    heuristic: ils
    layout: [uniform, clustered, grid]
    train_instances: 36000
    val_instances: 450
    test_instances: 450
    val_optima: 0
    test_optima: 0
    batch_size: 16
    eval_batch_size: 25
    seed: ${seed_everything}
