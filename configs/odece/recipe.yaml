# An overlay: our recipe, through all five epochs, with its margin certified for 5% on the calibration split.
model:
  class_path: odece.Recipe
  init_args:
    alpha: 0.7
    learning_rate: 0.0003
    risk: 0.05
    confidence: 0.95
    patience: null
trainer:
  max_epochs: 5
