"""One typed function for each command beside those of Lightning."""
