# Our landmark network at 20 nodes: one round on a heuristic's tours, and then rounds on its own best.
seed_everything: 0
trainer:
  max_epochs: -1
  max_steps: 1500
  gradient_clip_val: 1
model:
  class_path: dtsp.DecisionTransformer
  init_args:
    network: landmark
    augment: true
    width: 64
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    learning_rate: 0.008
    weight_decay: 0.05
    warmup_steps: 20
data:
  class_path: dtsp.SelfTaughtTours
  init_args:
    nodes: 20
    heuristic: ni
    round_steps: 150
    round_instances: 1000
    kept_rounds: 4
    stretches: [20, 10, 20, 10]
    train_instances: 32000
    val_instances: 300
    test_instances: 1000
    val_optima: 300
    test_optima: 1000
    batch_size: 96
    eval_batch_size: 250
    seed: ${seed_everything}
