"""The panels of the dock widget, one to a file."""
