# An overlay: CombOptNet. configs/sweeps/odece.yaml has each task's own rate and temperature.
model:
  class_path: odece.CombOptNet
trainer:
  gradient_clip_val: 0.5
