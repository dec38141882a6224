"""What a policy would have done on its own history, beside perfect foresight and simple baselines."""
