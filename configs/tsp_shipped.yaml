# The run that made dtsp/shipped.ckpt, which is its model.ckpt. docs/tours.md has the model's card.
seed_everything: 0
trainer:
  max_epochs: -1
  max_steps: 14000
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
    replanning: 16
    detours: 0.7
    alpha: 0.7
    width: 48
    heads: 4
    encoder_layers: 2
    decoder_layers: 1
    standardise_returns: true
    learning_rate: 0.008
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
    train_instances: 54000
    val_instances: 900
    test_instances: 900
    val_optima: 0
    test_optima: 0
    batch_size: 16
    eval_batch_size: 25
    seed: ${seed_everything}
