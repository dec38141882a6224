# A part: unknown costs. SPO+ and Fenchel-Young are linear, and each recipe stands beside its own regression.
parts:
  - name: shortest-path
    configs: [configs/shortest_path.yaml]
    parts: &methods
      - {name: spo-plus, label: linear, configs: [configs/odece/spo_plus.yaml]}
      - {name: fenchel-young, label: linear, configs: [configs/odece/fenchel_young.yaml], options: {model.samples: 3}}
      - name: linear
        label: linear
        configs: [configs/odece/recipe.yaml]
        options: {model.predictor: linear, model.spread: false, model.learning_rate: 0.002}
        parts: &both
          - {name: regression, configs: [configs/odece/regression.yaml]}
          - {name: recipe}
      - name: mlp-spread
        label: mlp with spread
        configs: [configs/odece/recipe.yaml]
        parts: *both
  - {name: values, configs: [configs/knapsack_values.yaml], parts: *methods}
  - {name: values-weights, configs: [configs/knapsack_values_weights.yaml], parts: *methods}
