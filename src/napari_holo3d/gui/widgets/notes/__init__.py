"""Notes and errors, each on a line of its own with its remedies."""
