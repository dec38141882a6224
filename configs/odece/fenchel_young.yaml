# An overlay for a task with unknown costs: the perturbed Fenchel-Young loss, from a random start.
model:
  class_path: odece.PerturbedFenchelYoung
  init_args:
    learning_rate: 0.01
    standardise: true
trainer:
  max_epochs: 20
