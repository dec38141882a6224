# An overlay for a knapsack: the generator and the losses as the paper's text states them.
# For unknown capacities the text also has another learning rate, which text_capacity.yaml adds.
model:
  init_args:
    reduction: text
data:
  init_args:
    generator: text
