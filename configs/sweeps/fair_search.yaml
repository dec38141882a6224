# The search behind the "fair" rows of odece.yaml, on a seed that the tables do not use, with more validation data.
# Each method takes the setting with the least val_infeasibility + val_regret in the report's runs.csv.
# Odece is judged at the margin that meets a risk of 5% on that data, and has one setting for both kinds of link.
seeds: [1]
core_minutes: 15
options:
  model.standardise: true
  data.test: 10
parts:
  - options: {data.validation: 400, trainer.check_val_every_n_epoch: 20}
    grid:
      model.learning_rate: [0.001, 0.005, 0.025]
      model.warmup_epochs: [0, 5]
    parts:
      - name: weights
        configs: [configs/mdkp_weights.yaml]
        parts:
          - {name: comboptnet, configs: [configs/odece/comboptnet.yaml]}
          - {name: sfl, configs: [configs/odece/sfl.yaml]}
          - {name: two-stage, configs: [configs/odece/two_stage.yaml]}
          - &odece {name: odece, options: {model.risk: 0.05, data.validation: 1000}}
      - name: weights-text
        configs: [configs/mdkp_weights.yaml]
        options: {data.generator: text}
        parts: [*odece]
      - name: capacity
        configs: [configs/mdkp_capacity.yaml]
        grid: {data.break_link: [false, true]}
        parts:
          - {name: comboptnet, configs: [configs/odece/comboptnet.yaml], options: {model.tau: 0.1}}
          - {name: sfl, configs: [configs/odece/sfl.yaml], options: {model.temperature: 0.1}}
          - {name: two-stage, configs: [configs/odece/two_stage.yaml]}
          - *odece
  - name: alloy
    configs: [configs/alloy.yaml]
    options: {data.validation: 300, trainer.check_val_every_n_epoch: 20, model.warmup_epochs: 5}
    grid:
      model.learning_rate: [0.00001, 0.0001, 0.001]
    parts:
      - {name: comboptnet, configs: [configs/odece/comboptnet.yaml]}
      - {name: sfl, configs: [configs/odece/sfl.yaml]}
      - {name: two-stage, configs: [configs/odece/two_stage.yaml], options: {model.penalty: 0.25}}
