# `make reproduce`: all of Odece's experiments, unknown costs, and the TSP grid at 20 nodes with five minutes a training.
parts:
  - name: odece
    core_minutes: 85
    seeds: [11, 12, 13, 14, 15]
    parts: [odece.yaml]
  - name: costs
    core_minutes: 10
    seeds: [11, 12, 13, 14, 15]
    parts: [costs.yaml]
  - name: tsp20
    core_minutes: 85
    configs: [configs/tsp20.yaml, configs/tsp/cpu.yaml]
    parts: [tsp.yaml]
