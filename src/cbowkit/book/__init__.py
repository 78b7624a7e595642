"""The code of *Deep Learning from Scratch 2*: its preprocessing, layers and optimizers."""
