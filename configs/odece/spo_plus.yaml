# An overlay for a task with unknown costs: SPO+, from a random start.
model:
  class_path: odece.SPOPlus
  init_args:
    learning_rate: 0.01
    standardise: true
trainer:
  max_epochs: 20
