# A part: least squares, and Odece at each of the paper's alphas.
parts:
  - {name: mse, configs: [configs/odece/mse.yaml]}
  - {name: odece, grid: {model.alpha: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]}}
