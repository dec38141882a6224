# An overlay for a knapsack: the generator and the losses as the paper's text states them.
model:
  init_args:
    reduction: text
data:
  init_args:
    generator: text
