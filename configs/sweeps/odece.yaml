# A part: the Odece paper's experiments, with calibrated regression and our recipe beside them.
# Unlabelled rows have the experiments' settings. The "fair" ones have those that fair_search.yaml chose.
parts:
  - name: weights
    configs: [configs/mdkp_weights.yaml]
    options: {model.penalty: 1}
    parts:
      - alphas.yaml
      - recipes.yaml
      - {name: text-losses, label: the text's losses, options: {model.reduction: text, model.alpha: 0.8}}
      - {name: odece-margin, options: {model.risk: 0.05, model.confidence: 0.95}}
      - &comboptnet {name: comboptnet, configs: [configs/odece/comboptnet.yaml]}
      - &sfl {name: sfl, configs: [configs/odece/sfl.yaml]}
      - &two-stage {name: two-stage, configs: [configs/odece/two_stage.yaml]}
      - name: fair
        label: fair
        options: {model.standardise: true, model.warmup_epochs: 5}
        parts:
          - {<<: *comboptnet, options: {model.learning_rate: 0.001}}
          - {<<: *sfl, options: {model.learning_rate: 0.005}}
          - {<<: *two-stage, options: {model.learning_rate: 0.025, model.warmup_epochs: 0}}
          - &fair-odece {name: odece, options: {model.learning_rate: 0.005, model.risk: 0.05, model.confidence: 0.95}}

  - name: weights-text
    configs: [configs/mdkp_weights.yaml]
    options: {data.generator: text}
    parts:
      - recipes.yaml
      - {name: mse, configs: [configs/odece/mse.yaml]}
      - {name: odece, label: the text's losses, configs: [configs/odece/text.yaml], grid: {model.alpha: [0.5, 0.8]}}
      - {name: fair, label: fair, options: {model.standardise: true, model.warmup_epochs: 5}, parts: [*fair-odece]}

  - name: capacity
    configs: [configs/mdkp_capacity.yaml]
    options: {model.penalty: 1}
    grid: {data.break_link: [false, true]}
    parts:
      - alphas.yaml
      - recipes.yaml
      - {<<: *comboptnet, options: {model.tau: 0.1}}
      - {<<: *sfl, options: {model.temperature: 0.1, model.learning_rate: 0.01}}
      - name: fair
        label: fair
        options: {model.standardise: true, model.warmup_epochs: 5, model.learning_rate: 0.005}
        parts:
          - {<<: *comboptnet, options: {model.tau: 0.1}}
          - {<<: *sfl, options: {model.temperature: 0.1}}
          - {<<: *two-stage, options: {model.learning_rate: 0.001, model.warmup_epochs: 0}}
          - *fair-odece

  - name: capacity-text
    label: the text's losses
    configs: [configs/mdkp_capacity.yaml, configs/odece/text_capacity.yaml]
    grid: {model.alpha: [0.5, 0.8]}

  # For the published archive, add `data.archive: PATH` to these options.
  - name: alloy
    configs: [configs/alloy.yaml]
    options: {model.penalty: 0.25}
    parts:
      - alphas.yaml
      - label: linear
        configs: [configs/odece/recipe.yaml]
        options: {model.predictor: linear, model.predictor_args: null, model.spread: false, model.learning_rate: 0.002}
        parts:
          - {name: regression, configs: [configs/odece/regression.yaml]}
          - {name: recipe}
      - {<<: *comboptnet, options: {model.learning_rate: 0.005}}
      - *sfl
      - {<<: *two-stage, grid: {model.penalty: [0.25, 0.5]}}
      - name: fair
        label: fair
        options: {model.standardise: true, model.warmup_epochs: 5, model.learning_rate: 0.00001}
        parts: [*comboptnet, *sfl, {<<: *two-stage, options: {model.learning_rate: 0.001}}]
