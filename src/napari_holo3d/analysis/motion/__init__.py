"""How objects move: the flow, tracks and speeds. Start with `tracking`."""
