"""Simulated specimens and instruments."""
