# SPO+ on PyEPO's knapsack (Tang and Khalil), whose items have unknown values.
seed_everything: 11
model:
  class_path: odece.SPOPlus
  init_args:
    learning_rate: 0.01
    standardise: true
data:
  class_path: datamodules.costs.KnapsackValues
  init_args:
    seed: ${seed_everything}
trainer:
  accelerator: cpu
  max_epochs: 20
