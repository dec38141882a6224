# An overlay: the solver-free loss. configs/sweeps/odece.yaml has each task's own rate and temperature.
model:
  class_path: odece.SFL
trainer:
  gradient_clip_val: 1
