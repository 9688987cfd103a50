"""Setting up at the microscope: checking a recording, and calibrating. Start with `check`."""
