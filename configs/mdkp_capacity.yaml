# Odece on the knapsack with unknown capacities, as in the paper's experiments (Table 2).
seed_everything: 11
model:
  class_path: odece.Odece
  init_args:
    alpha: 0.5
    learning_rate: 0.005
data:
  class_path: datamodules.mdkp.KnapsackCapacities
  init_args:
    seed: ${seed_everything}
trainer:
  accelerator: cpu
  max_epochs: 20
  gradient_clip_val: 0.5
