"""From crops to what a network sees. Start with `volumes`."""
