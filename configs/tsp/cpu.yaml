# Overlay: the published network on a CPU's budget, about a quarter of an hour at 20 nodes.
# The budget is in steps, so a slower machine gets the same model later. Each instance is seen once.
trainer:
  max_steps: 5600
  val_check_interval: 800
  check_val_every_n_epoch: null
model:
  init_args:
    learning_rate: 0.005
    warmup_steps: 100
    standardise_returns: true
data:
  init_args:
    train_instances: 179200
    val_instances: 1000
    test_instances: 1000
    val_optima: 200
    test_optima: 1000
    batch_size: 32
    eval_batch_size: 250
