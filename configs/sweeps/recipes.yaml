# A part: our recipe with three predictors, each beside the calibrated regression from which it starts.
configs: [configs/odece/recipe.yaml]
parts:
  - name: linear
    label: linear
    options: {model.predictor: linear, model.spread: false, model.learning_rate: 0.002}
    parts: &both
      - {name: regression, configs: [configs/odece/regression.yaml]}
      - {name: recipe}
  - name: linear-spread
    label: linear with spread
    options: {model.predictor: linear, model.learning_rate: 0.001}
    parts: *both
  - name: mlp-spread
    label: mlp with spread
    parts: *both
