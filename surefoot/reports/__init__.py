"""Tables and figures from run folders. Nothing here loads a model."""
