# Odece on the brass alloy problem, as in the paper's experiments (Table 3).
# Without --data.archive, the data is a seeded stand-in.
seed_everything: 11
model:
  class_path: odece.Odece
  init_args:
    alpha: 0.5
    learning_rate: 0.001
    predictor: mlp
    predictor_args:
      hidden: 512
data:
  class_path: datamodules.alloy.BrassAlloy
  init_args:
    seed: ${seed_everything}
trainer:
  accelerator: cpu
  max_epochs: 20
  gradient_clip_val: 0.5
