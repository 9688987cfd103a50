"""Numbers in sentences."""


def counted(count: int, noun: str) -> str:
    """Such as "1 frame" or "2 frames"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
