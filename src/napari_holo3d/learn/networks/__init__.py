"""The networks. Each takes complex planes of the scattered field, and gives logits.

Start with `base`, then `scaled`, which is the starter's.
"""
