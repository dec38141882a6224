# An overlay: behaviour cloning, the "BC" rows of the paper's Table 1.
model:
  init_args:
    cloning: true
