# An overlay: the published network on a CPU's budget, about five minutes on one core at 20 nodes.
# The budget is in steps, so a slower machine gets the same model later. Each instance is seen once.
trainer:
  max_steps: 2800
  val_check_interval: 700
  check_val_every_n_epoch: null
model:
  init_args:
    learning_rate: 0.005
    warmup_steps: 100
    standardise_returns: true
data:
  init_args:
    train_instances: 89600
    val_instances: 500
    test_instances: 1000
    val_optima: 200
    test_optima: 1000
    batch_size: 32
    eval_batch_size: 250
