"""What every package needs and none owns: errors, whole-file writes, checkpoint stamps and class paths."""
