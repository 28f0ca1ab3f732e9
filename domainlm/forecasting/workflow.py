def forecast() -> None:
    raise NotImplementedError
