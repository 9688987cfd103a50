"""Depth volumes, networks, training and the model file."""
