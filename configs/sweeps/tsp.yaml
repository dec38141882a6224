# A part: every cell of the Decision Transformer paper's Tables 1 to 3, for the size that the parent's configs set.
# Each DT run is tested with all four returns: predicted, predicted plus an offset, zero, and the data's mean.
grid:
  data.heuristic: [ni, fi, sa, nn]
parts:
  - name: bc
    configs: [configs/tsp/cloning.yaml]
  - name: dt
    grid:
      model.alpha: [0.99, 0.7, 0.5]
