# The recommended recipe on your own problem: lightning fit --config configs/table.yaml --data.task TASK.yaml
seed_everything: 11
model:
  class_path: odece.Recipe
  init_args:
    risk: 0.05
data:
  class_path: datamodules.table.TableDataModule
  init_args:
    seed: ${seed_everything}
trainer:
  accelerator: cpu
  max_epochs: 5
  gradient_clip_val: 0.5
