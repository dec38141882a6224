# An overlay: two-stage predict+optimize, after an epoch of least squares.
model:
  class_path: odece.TwoStageIntOpt
  init_args:
    learning_rate: 0.05
    warmup_epochs: 1
    penalty: 1
trainer:
  gradient_clip_val: 1
