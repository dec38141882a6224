# What the teacher gives at 20 nodes, and what each of our changes to the paper's method gives on NI's tours.
configs: [configs/tsp20_fast.yaml]
seeds: [1, 2, 3]
core_minutes: 8
options:
  trainer.max_steps: 400
  trainer.val_check_interval: 400
  model.offsets: [0, 1, 2, 4]
  model.compare_targets: false
  data.heuristic: ni
  data.batch_size: 32
  data.train_instances: 12800
  data.val_instances: 200
  data.test_instances: 500
  data.test_optima: 500
parts:
  - {name: ni}
  - {name: nn, options: {data.heuristic: nn}}
  - {name: random, options: {data.heuristic: random}}
  - {name: no-bound, options: {model.returns: length, model.offsets: [0, 0.2, 0.5, 1]}}
  - {name: no-augmentation, options: {model.augment: false}}
  # The paper's network, with the size and the rate of its CPU overlay.
  - name: no-view
    options:
      model.network: published
      model.width: 128
      model.heads: 8
      model.learning_rate: 0.005
      model.weight_decay: 0
      model.warmup_steps: 100
