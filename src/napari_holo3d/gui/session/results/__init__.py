"""The Results step: the samples, their counts and charts, and counting live."""
