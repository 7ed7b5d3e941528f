"""Spares a worker's processes the cost of getting the same memory again for each batch."""


def keep_freed_memory(size: int) -> None:
    """Have blocks of up to this size reused, and not given back to the system one by one.

    glibc keeps blocks as large as the largest that it has seen freed. This one is never touched, so
    it costs nothing, there or on another allocator.
    """
    bytes(size)
