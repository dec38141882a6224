# Our local network at 20 nodes: each heuristic beside behaviour cloning.
configs: [configs/tsp20_fast.yaml]
parts:
  - name: heuristics
    core_minutes: 64
    grid:
      data.heuristic: [sa, fi, ni, nn]
    parts:
      - {name: dt}
      - {name: bc, configs: [configs/tsp/cloning.yaml]}
