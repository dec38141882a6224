# `make reproduce SCALE=smoke`: every method and every table, at sizes too small to mean anything.
parts:
  - name: odece
    core_minutes: 5
    seeds: [11, 12]
    options: {data.features: 10, data.train: 32, data.validation: 20, data.calibration: 100, data.test: 20}
    parts: [odece.yaml]
  - name: costs
    core_minutes: 1
    options: {data.train: 32, data.validation: 20, data.calibration: 100, data.test: 20}
    parts: [costs.yaml]
  - name: tsp20
    core_minutes: 1
    configs: [configs/tsp20.yaml, configs/tsp/cpu.yaml]
    options:
      trainer.max_steps: 10
      trainer.val_check_interval: 10
      data.train_instances: 320
      data.val_instances: 20
      data.test_instances: 20
    parts: [tsp.yaml]
