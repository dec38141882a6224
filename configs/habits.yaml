# Planners' habits, from their own log: lightning fit --config configs/habits.yaml --data.task TASK.yaml
seed_everything: 11
model:
  class_path: dtsp.habits.Habits
  init_args:
    steps: 200
data:
  class_path: datamodules.routes.RouteLogDataModule
trainer:
  accelerator: cpu
  # An epoch is 25 steps, whatever the log's length, so eight make the model's steps.
  max_epochs: 8
  check_val_every_n_epoch: 2
  log_every_n_steps: 5
