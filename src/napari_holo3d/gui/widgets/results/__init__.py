"""The parts of the Results step: its charts, its tables, and the live count."""
