"""Which items are still to be encoded, and by which process."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from seensaid.base.distributed import current_group


def pending_rounds(keys: np.ndarray, lacking: Callable[[], np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the positions to encode, one for each distinct key. Store them before asking for more.

    The group first splits the keys. Each process then takes whatever its cache still lacks, which is the
    others' work only if they do not share that cache.
    """
    group = current_group()
    if group.world_size > 1:
        is_mine = np.ascontiguousarray(keys).view("<u4").reshape(-1, 4)[:, 0] % group.world_size == group.rank
        if len(share := _first_of_each(keys, lacking() & is_mine)):
            yield share
        group.barrier()
    if len(rest := _first_of_each(keys, lacking())):
        yield rest


def _first_of_each(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    positions = np.flatnonzero(wanted)
    return np.sort(positions[np.unique(keys[positions], return_index=True)[1]])
