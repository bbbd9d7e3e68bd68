def require(holds: object, complaint: str) -> None:
    """Unlike `assert`, this also runs under `python -O`."""
    if not holds:
        raise AssertionError(complaint)
