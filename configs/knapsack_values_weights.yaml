# SPO+ and Odece on one predictor, for a knapsack whose values and weights are both unknown.
seed_everything: 11
model:
  class_path: odece.SPOPlus
  init_args:
    learning_rate: 0.01
    standardise: true
    risk: 0.05
    confidence: 0.95
data:
  class_path: datamodules.costs.KnapsackValuesAndWeights
  init_args:
    seed: ${seed_everything}
trainer:
  accelerator: cpu
  max_epochs: 20
