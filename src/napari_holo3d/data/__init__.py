"""Frame readers, the project store, and import and export formats."""
