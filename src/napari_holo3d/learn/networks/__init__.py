"""The networks. Each takes complex planes of the scattered field, and gives logits."""
