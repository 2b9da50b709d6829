"""A convolutional network as plain data, and a way to run it on each target."""
