"""The LightningModules, which each train a forecaster by one loss, and the solver callback."""
