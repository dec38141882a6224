# Our geometric network at 20 nodes: each heuristic beside behaviour cloning, and an ablation at a third of the steps.
configs: [configs/tsp20_fast.yaml, configs/tsp/geometric.yaml]
parts:
  - name: heuristics
    core_minutes: 100
    grid:
      data.heuristic: [sa, fi, ni, nn]
    parts:
      - {name: dt}
      - {name: bc, configs: [configs/tsp/cloning.yaml]}
  - name: ablation
    core_minutes: 17
    options: {data.heuristic: ni, trainer.max_steps: 4000}
    parts:
      - {name: whole}
      - {name: no-distances, options: {model.distance_terms: false}}
      - {name: no-bound, options: {model.returns: length, model.offsets: [-0.1, 0, 0.1, 0.2, 0.5, 1]}}
      - {name: no-augmentation, options: {model.augment: false}}
