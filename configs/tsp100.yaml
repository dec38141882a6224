# The Decision Transformer as published (Tables 6 to 8), on uniform instances of 100 nodes. It is meant for a GPU.
# Overlays for a CPU and for the paper's other columns are in configs/tsp/.
seed_everything: 0
trainer:
  max_epochs: 2000
  gradient_clip_val: 0.25
model:
  class_path: dtsp.DecisionTransformer
  init_args:
    nodes: ${data.init_args.nodes}
    width: 128
    heads: 8
    encoder_layers: 2
    decoder_layers: 2
    alpha: 0.99
    return_weight: 0.5
    learning_rate: 0.0025
data:
  class_path: datamodules.tsp.TSPDataModule
  init_args:
    nodes: 100
    heuristic: fi
    train_instances: 1000000
    val_instances: 10000
    test_instances: 10000
    val_optima: 500
    test_optima: 10000
    batch_size: 1000
    eval_batch_size: 1000
    seed: ${seed_everything}
