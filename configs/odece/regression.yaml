# An overlay, to follow the recipe: stop at its regression, which leaves a regression with a calibrated margin.
trainer:
  max_epochs: 0
