from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from seensaid import InputError
from seensaid.features.store import KEY, Store


def keys_of(numbers):
    return np.array([int(number).to_bytes(16, "little") for number in numbers], KEY)


def rows_of(numbers):
    return np.array(numbers, float)[:, None] * np.ones(3)


def test_rows_come_back_in_the_order_asked(tmp_path):
    store = Store(tmp_path)
    store.append(keys_of([5, 256, 1]), rows_of([5, 256, 1]))
    assert store.locate(keys_of([1, 7, 256])).tolist() == [2, -1, 1]
    assert store.rows(keys_of([1, 5, 1]))[:].tolist() == rows_of([1, 5, 1]).tolist()


@pytest.mark.parametrize("half_written", [["values"], ["values", "keys"]])
def test_a_write_that_was_cut_short_is_ignored(tmp_path, half_written):
    store = Store(tmp_path)
    store.append(keys_of([1]), rows_of([1]))
    for name in half_written:
        with (tmp_path / name).open("ab") as file:
            file.write(b"\xff" * 11)
    assert store.rows(keys_of([1]))[:].tolist() == [[1, 1, 1]]
    store.append(keys_of([2]), rows_of([2]))
    assert store.rows(keys_of([2, 1]))[:].tolist() == [[2, 2, 2], [1, 1, 1]]


def test_writers_may_share_a_store(tmp_path):
    def write(numbers):
        for number in numbers:
            Store(tmp_path).append(keys_of([number]), rows_of([number]))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, [range(1, 30), range(20, 50)]))
    assert Store(tmp_path).rows(keys_of(range(1, 50)))[:].tolist() == rows_of(range(1, 50)).tolist()


def test_a_version_1_store_opens_and_a_later_one_is_refused(tmp_path):
    (tmp_path / "keys").write_bytes(b"0123456789abcdef")
    (tmp_path / "values").write_bytes(bytes.fromhex("003c00c0"))
    (tmp_path / "store.json").write_text('{"version": 1, "row_shape": [2]}')
    key = np.array([b"0123456789abcdef"], KEY)
    assert Store(tmp_path).rows(key)[:].tolist() == [[1, -2]]
    (tmp_path / "store.json").write_text('{"version": 99, "row_shape": [2]}')
    with pytest.raises(InputError, match="newer seensaid"):
        Store(tmp_path).rows(key)


@pytest.mark.parametrize(("name", "kept"), [("values", 1), ("keys", 0), ("store.json", 0)])
def test_rows_that_a_damaged_file_lost_are_stored_again(tmp_path, name, kept):
    store, numbers = Store(tmp_path), np.array([1, 2, 3])
    store.append(keys_of(numbers), rows_of(numbers))
    store.locate(keys_of(numbers))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:9])
    lost = numbers[store.lacks(keys_of(numbers))][::-1]
    assert len(lost) == 3 - kept
    store.append(keys_of(lost), rows_of(lost))
    assert store.rows(keys_of(numbers))[:].tolist() == rows_of(numbers).tolist()
