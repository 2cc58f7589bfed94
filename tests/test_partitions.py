"""What runs on Ray, with this process as the only worker."""

from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from review.made_up import audit_of, finding
from tiny import write_lines

import seensaid
from seensaid import InputError
from seensaid.base import partitions
from seensaid.base.partitions import POSITION, Partitions, Workers, shard_runs, table_of, taken
from seensaid.base.ray_session import actor_resources
from seensaid.cleaning.on_ray import clean_on_ray
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.data.shards import list_shards
from seensaid.findings import parquet
from seensaid.findings.summary import Tally


@pytest.fixture
def numbers(tmp_path):
    """Row n holds 7n mod 50, in three partitions and an empty one."""
    table = table_of(((n, 7 * n % 50, f"é{n}" if n else None) for n in range(50)), value=int, text=object)
    loaders = [lambda rows=rows: taken(table, rows) for rows in np.split(np.arange(50), [9, 9, 30])]
    return Partitions(loaders, Workers(folder=tmp_path)).shuffled(itemgetter("value"), 4)


def test_a_shuffle_brings_equal_keys_together_and_can_be_undone(numbers, tmp_path):
    assert list(numbers.each(lambda table: set(table["value"] % 4))) == [{0}, {1}, {2}, {3}]
    first, empty, last = numbers.in_order([3, 0, 47]).each(dict)
    assert first["text"].tolist() == [None, "é1", "é2"] and empty == {}
    assert last[POSITION].tolist() == list(range(3, 50))
    assert len(list(tmp_path.glob("*/*"))) == 2  # The first shuffle's files are gone.


@pytest.mark.parametrize("n", [0, 12, 13, 49])
def test_the_nth_smallest_is_found_across_partitions(numbers, n):
    assert numbers.nth_smallest("value", n) == n


def test_rows_that_a_worker_cannot_see_are_not_lost_in_silence(numbers, tmp_path):
    next(tmp_path.glob("*/1/0")).unlink()
    with pytest.raises(InputError, match="every node sees"):
        list(numbers.each(len))


def test_shards_make_partitions_of_like_sizes(monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_PAIRS", 10)
    assert shard_runs([5, 5, 0, 4, 6, 10]) == [range(2), range(2, 5), range(5, 6)]
    assert shard_runs([100]) == [range(1)]


@pytest.mark.parametrize(
    ("nodes", "device", "resources", "actors"),
    [
        ([(1, 0), *[(16, 0)] * 8], "auto", {"num_cpus": 4}, 32),
        ([(4, 0), *[(2, 0)] * 10], "auto", {"num_cpus": 2}, 12),
        ([(1, 0), (1, 0)], "cpu", {"num_cpus": 1}, 2),
        ([(0, 0)], "auto", {"num_cpus": 4}, 1),
        ([(1, 0), (24, 4)], "auto", {"num_cpus": 6, "num_gpus": 1}, 4),
        ([(1, 0), (24, 4)], "cpu", {"num_cpus": 4}, 6),
        ([(8, 0)], "cuda", {"num_cpus": 1, "num_gpus": 1}, 1),
    ],
)
def test_actors_fit_the_nodes_that_matter_and_cuda_always_asks_for_a_gpu(nodes, device, resources, actors):
    listed = [{"Alive": True, "Resources": {"CPU": float(cpus), "GPU": float(gpus)}} for cpus, gpus in nodes]
    assert actor_resources(SimpleNamespace(nodes=lambda: listed), device) == (resources, actors)


def made_up(count=60):
    """Each of the last 20 is a copy of one of the first ten, half of which are mismatched."""
    rng = np.random.default_rng(0)
    matches = [*[0.1, 0.9] * 5, *rng.choice([0.3, 0.7, 1.0], count - 10).tolist()]
    rows = [
        finding(f"p{n}", f"A dog {n}.", each, wrong={"dog": "cat"} if n % 7 == 0 else {})
        for n, each in enumerate(matches)
    ]
    return [
        row | {"warnings": ["duplicate"] * (n >= 40), "duplicate_of": f"p{n % 10}" if n >= 40 else None}
        for n, row in enumerate(rows)
    ]


def in_shards(folder, rows, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_PAIRS", 25)
    (data := folder / "shards").mkdir()
    for start in range(0, len(rows), 10):
        pairs = [{name: row[name] for name in ("id", "image", "caption")} for row in rows[start : start + 10]]
        write_lines(data / f"{start:02}.jsonl", pairs)
    return data / "*.jsonl", audit_of(data / "*.jsonl", folder / "audit", rows)


@pytest.mark.parametrize(
    ("options", "ids_only", "in_parquet"),
    [
        ({"drop": ("duplicate",), "fix_words": True, "tidy": True}, False, False),
        ({"drop": ("duplicate",), "keep_best": 0.55}, False, True),
        ({"keep_best": 0.3}, True, True),
    ],
)
def test_clean_decides_in_partitions_as_in_one(tmp_path, monkeypatch, options, ids_only, in_parquet):
    data, audit = in_shards(tmp_path, rows := made_up(), monkeypatch)
    here = seensaid.clean(data, findings=audit, out=tmp_path / "here", ids_only=ids_only, **options)
    if in_parquet:  # Its files and row groups end elsewhere than the shards.
        monkeypatch.setattr(parquet, "_ROWS_PER_GROUP", 8)
        (audit.folder / "findings.jsonl").unlink()
        for number, some in enumerate((rows[:25], rows[25:])):
            parquet.write_part(audit.folder / "findings", number, some)
    outputs = Outputs(out=tmp_path / "there", ids_only=ids_only)
    there = clean_on_ray(Workers(), list_shards(data), audit, None, CleanOptions(**options), outputs)
    assert there == here and there.changes == here.changes and not list(tmp_path.glob(".partial-*"))
    copies = (
        [each.read_bytes() for each in ([out] if ids_only else sorted(out.iterdir()))]
        for out in (tmp_path / "here", tmp_path / "there")
    )
    assert next(copies) == next(copies)
    if "keep_best" in options:
        assert here.kept == round(60 * options["keep_best"])
    else:
        copies_kept = {row["id"] for row in rows[40:]} - {c.id for c in here.changes if c.action == "drop"}
        assert copies_kept and all(int(name[1:]) % 2 == 0 for name in copies_kept)


def test_a_lost_folder_is_noticed_though_no_partition_holds_much_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr("seensaid.findings.planning.are_many", lambda *_: False)
    rows = [
        finding(f"p{n}", "A dog.", fault="missing_image") | {"image": f"lost/{n}.png"} if n % 3 == 2 else row
        for n, row in enumerate(made_up())
    ]
    data, audit = in_shards(tmp_path, rows, monkeypatch)
    with pytest.raises(InputError, match=r"20 images missing, such as 'lost/2\.png'"):
        clean_on_ray(Workers(), list_shards(data), audit, None, CleanOptions(), Outputs(out=tmp_path / "out"))


def test_merged_counts_equal_those_of_the_whole():
    rows = [row | {"language": "de" if n > 50 else "en"} for n, row in enumerate(made_up())]
    whole, first, second = Tally(), Tally(), Tally()
    for n, row in enumerate(rows):
        whole.add(row)
        (first if n < 25 else second).add(row)
    first.merge(second)

    def counts(tally):
        return vars(tally) | {"languages": vars(tally.languages), "account": vars(tally.account)}

    assert counts(first) == counts(whole)
