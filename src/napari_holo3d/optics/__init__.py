"""Functions on arrays: backgrounds, propagation, focus and detection."""
