# Our landmark network at 20 nodes: one round on a heuristic's tours, and then rounds on its own best.
seed_everything: 0
trainer:
  max_epochs: -1
  max_steps: 4000
  gradient_clip_val: 1
model:
  class_path: dtsp.DecisionTransformer
  init_args:
    network: landmark
    augment: true
    width: 48
    heads: 3
    encoder_layers: 2
    decoder_layers: 2
    learning_rate: 0.004
    weight_decay: 0.05
    warmup_steps: 20
data:
  class_path: dtsp.SelfTaughtTours
  init_args:
    nodes: 20
    heuristic: ni
    round_steps: 200
    round_instances: 400
    kept_rounds: 6
    stretches: [50, 50]
    train_instances: 32000
    val_instances: 200
    test_instances: 1000
    val_optima: 200
    test_optima: 1000
    batch_size: 64
    eval_batch_size: 250
    seed: ${seed_everything}
