# `make reproduce SCALE=paper`: both papers at full size. Each TSP training needs a GPU to itself.
# The TSP estimates are the paper's own times on an RTX 4090.
parts:
  - {name: odece, core_minutes: 85, seeds: [11, 12, 13, 14, 15], parts: [odece.yaml]}
  - {name: costs, core_minutes: 10, seeds: [11, 12, 13, 14, 15], parts: [costs.yaml]}
  - {name: tsp20, core_minutes: 18240, configs: [configs/tsp20.yaml], parts: [tsp.yaml]}
  - {name: tsp50, core_minutes: 25920, configs: [configs/tsp50.yaml], parts: [tsp.yaml]}
  - name: tsp100
    core_minutes: 22560
    configs: [configs/tsp100.yaml]
    grid: {data.heuristic: [ni, fi, sa, nn]}
    parts:
      - {name: bc, configs: [configs/tsp/cloning.yaml]}
      - {name: dt}
