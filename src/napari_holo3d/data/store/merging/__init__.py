"""Bringing another project's frames, objects and judgements into a project. Start with `store`."""
