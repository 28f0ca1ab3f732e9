def benchmark() -> None:
    raise NotImplementedError
