# `make reproduce`: all of Odece's experiments, and the TSP grid at 20 nodes with five minutes a training.
parts:
  - name: tsp20
    core_minutes: 85
    configs: [configs/tsp20.yaml, configs/tsp/cpu.yaml]
    parts: [tsp.yaml]
