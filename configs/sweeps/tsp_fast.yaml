# Our local network at 20 nodes: each heuristic beside behaviour cloning, and a short ablation on NI's tours.
configs: [configs/tsp20_fast.yaml]
parts:
  - name: heuristics
    core_minutes: 64
    grid:
      data.heuristic: [sa, fi, ni, nn]
    parts:
      - {name: dt}
      - {name: bc, configs: [configs/tsp/cloning.yaml]}
  - name: ablation
    core_minutes: 7
    options: {data.heuristic: ni, data.batch_size: 32, trainer.max_steps: 1000}
    parts:
      - {name: whole}
      - {name: next-move-only, options: {model.network_args: {successor_weight: 0}}}
      - {name: no-bound, options: {model.returns: length, model.offsets: [-0.1, 0, 0.1, 0.2, 0.5, 1, 2]}}
      - {name: no-augmentation, options: {model.augment: false}}
