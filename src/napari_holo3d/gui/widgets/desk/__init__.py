"""The parts of the labelling desk: the object's picture, and the classes with their examples."""
