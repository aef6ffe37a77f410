"""Training with Lightning: modules, data, callbacks and the command line."""
