"""Overlapping reading with computing."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetch[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map in a background thread that keeps one item ahead of the consumer."""
    with ThreadPoolExecutor(1) as pool:
        ahead = None
        for item in items:
            ready, ahead = ahead, pool.submit(function, item)
            if ready:
                yield ready.result()
        if ahead:
            yield ahead.result()
