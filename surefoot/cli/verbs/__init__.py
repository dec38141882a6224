"""A typed function for each command. Each makes its slow imports when it is called, so that its help is quick."""
