# An overlay: least squares by Adam, unclipped.
model:
  class_path: odece.MSE
trainer:
  gradient_clip_val: null
