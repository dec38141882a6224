# An overlay for the knapsack with unknown capacities: text.yaml, with the learning rate of the paper's Table 7.
model:
  init_args:
    reduction: text
    learning_rate: 0.01
data:
  init_args:
    generator: text
