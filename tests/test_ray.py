"""On a real Ray cluster of two nodes, on this machine's loopback."""

import io
import json
import os
import tarfile
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from auditing.test_pipeline import assert_same, noisy_rooms
from tiny import read_lines, write_lines

import seensaid
from seensaid import InputError
from seensaid.auditing import registry
from seensaid.base import partitions
from seensaid.base.ray_session import connected, run_in_actors, without_usage_reports, workers_of

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
ray = pytest.importorskip("ray")

SHARDS, PAIRS = 4, 96


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 200 * 2**20, "include_dashboard": False}
    with without_usage_reports():
        cluster = Cluster(initialize_head=True, head_node_args=node)
    cluster.add_node(**node)
    with connected(cluster.address):  # One job for all tests, since each has to start its own workers.
        yield cluster.address
    cluster.shutdown()


@pytest.fixture(scope="module")
def rooms_file(tmp_path_factory):
    return noisy_rooms(tmp_path_factory.mktemp("ray"), PAIRS, seed=5)


@pytest.fixture(scope="module")
def shards(rooms_file):
    """The last picture is the second again, one picture is damaged, and every shard repeats the same keys."""
    rows, folder = read_lines(rooms_file), rooms_file.with_name("shards")
    rows[-1] = rows[1]
    folder.mkdir()
    for number in range(SHARDS):
        with tarfile.open(folder / f"{number}.tar", "w") as tar:
            for n, row in enumerate(rows[number * PAIRS // SHARDS :][: PAIRS // SHARDS]):
                image = (
                    b"damaged" if (number, n) == (2, 1) else (rooms_file.parent / row["image"]).read_bytes()
                )
                for name, content in ((f"{n}.png", image), (f"{n}.txt", row["caption"].encode())):
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
    return folder


def troublemaker(folder):
    """A check that notes each shard that it scores. Once each, it kills its process and fills the disk."""

    class Trouble(seensaid.Check):
        name = "trouble"

        def score(self, state, batch):
            if len(shards := {name.partition("#")[0] for name in batch.image_names}) > 1:
                return {}  # the sample
            with (folder / "scored").open("a") as log:
                print(shard := shards.pop(), os.getpid(), file=log)
            if shard == "1.tar" and not (folder / "killed").exists():
                (folder / "killed").touch()
                os._exit(1)
            finished = len(list(folder.glob(".partial-audit-parts-*/tasks/[0-9]*.json")))
            if finished >= 2 and (folder / "killed").exists() and not (folder / "full").exists():
                (folder / "full").touch()
                raise OSError("No space left on device")
            return {}

    return Trouble()


@pytest.fixture(scope="module")
def run(cluster, shards, backbone, tmp_path_factory):
    """An audit that loses a worker, then fails and is repeated, and the same pairs on one machine."""
    folder = tmp_path_factory.mktemp("run")
    options = {"backbone": backbone, "engine": "ray", "ray_address": cluster}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_registered", {})
        patch.setattr(partitions, "PARTITION_PAIRS", PAIRS // 2)
        seensaid.register_check(troublemaker(folder))
        with pytest.raises(OSError, match="No space left"):
            seensaid.audit(shards, folder / "audit", **options)
        finished = {
            path.name.split("-")[0] + ".tar"
            for path in folder.glob(".partial-audit-parts-*/tasks/[0-9]*.json")
        }
        (folder / "scored").rename(folder / "scored-at-first")
        audit = seensaid.audit(shards, folder / "audit", **options)
        scored = {line.split()[0] for line in (folder / "scored").read_text().splitlines()}
        return audit, seensaid.audit(shards, folder / "here", like=audit), finished, scored


def test_findings_equal_those_of_one_machine_though_a_worker_was_killed(run):
    audit, here, *_ = run
    assert (audit.folder.parent / "killed").exists()
    assert_same(audit.findings(), here.findings())
    fields = ("id", "image", "caption", "issues", "warnings", "duplicate_of", "image_hash")
    found, expected = ([[row[name] for name in fields] for row in each.findings()] for each in (audit, here))
    assert found == expected and len(found) == PAIRS
    counts = (
        "dataset",
        "verdict",
        "account",
        "issues",
        "warnings",
        "not_checked",
        "wrong_words",
        "languages",
    )
    assert [audit.summary[name] for name in counts] == [here.summary[name] for name in counts]
    assert sum(("mismatched" in row[3]) == (n % 3 == 0) for n, row in enumerate(found)) >= PAIRS - 4


def test_a_repeated_command_skips_the_finished_shards(run):
    audit, _, finished, scored = run
    assert len(finished) >= 2 and scored and finished.isdisjoint(scored)
    assert not list(audit.folder.parent.glob(".partial-*"))


def test_duplicates_are_found_across_shards(run):
    found = list(run[0].findings())
    assert "duplicate" in found[-1]["warnings"]
    assert found[-1]["duplicate_of"] == (found[1]["duplicate_of"] or found[1]["id"])


def test_the_folder_holds_parquet_and_a_report_with_pictures(run):
    folder = run[0].folder
    assert sorted(path.name for path in folder.iterdir()) == [
        "findings",
        "report.html",
        "state",
        "summary.json",
    ]
    assert pq.read_table(folder / "findings")["id"].to_pylist() == list(map(str, range(PAIRS)))
    assert (folder / "report.html").read_text(encoding="utf-8").count("data:image/webp") == PAIRS - 1


def test_clean_writes_the_shards_that_one_machine_does(run, cluster, shards, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_PAIRS", PAIRS // 2)
    audit, decisions = run[0], tmp_path / "decisions.json"
    edit = {"id": "30", "action": "keep", "caption": "A wall."}
    decisions.write_text(json.dumps({"version": 1, "dataset": audit.summary["dataset"], "decisions": [edit]}))
    options = {"findings": audit, "decisions": decisions, "drop": "duplicate", "keep_best": 0.6}
    here = seensaid.clean(shards, out=tmp_path / "here", changes=tmp_path / "here.csv", **options)
    there = seensaid.clean(
        shards,
        out=tmp_path / "ray",
        changes=tmp_path / "ray.csv",
        engine="ray",
        ray_address=cluster,
        **options,
    )
    assert there == here and 0 < here.kept < PAIRS
    assert (tmp_path / "ray.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    copies = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("here", "ray")
    )
    assert next(copies) == next(copies) and not list(tmp_path.glob(".partial-*"))


def test_a_shard_that_always_ends_its_worker_is_named_after_three_tries(cluster, tmp_path):
    def fatal(task):
        with (tmp_path / task.name).open("a") as log:
            log.write("x")
        os._exit(1)

    with pytest.raises(InputError, match=r"a\.tar ended its worker 3 times"):
        list(workers_of(ray).map(fatal, [SimpleNamespace(name="a.tar")]))
    with pytest.raises(InputError, match=r"b\.tar ended its worker 3 times"):
        list(run_in_actors(ray, lambda: fatal, [SimpleNamespace(name="b.tar")], "cpu", tmp_path / "tries"))
    assert [(tmp_path / name).read_text() for name in ("a.tar", "b.tar")] == ["xxx", "xxx"]


def test_one_file_is_cut_into_tasks_and_bad_input_is_one_line(cluster, rooms_file, backbone, tmp_path):
    fitted = seensaid.audit(rooms_file, backbone=backbone, pairs_only=True)
    rows = read_lines(rooms_file)[:20]
    data = write_lines(rooms_file.with_name("mixed.jsonl"), rows + rows[::-1])
    audit = seensaid.audit(data, tmp_path / "out", like=fitted, engine="ray", ray_address=cluster)
    assert_same(audit.findings(), seensaid.audit(data, like=fitted).findings())
    seensaid.audit(data, tmp_path / "out", like=fitted, overwrite=True)
    assert not (tmp_path / "out" / "findings").exists()
    with pytest.raises(InputError, match="in files"):
        seensaid.audit(rows, tmp_path / "records", engine="ray")
    with pytest.raises(InputError, match="--engine ray"):
        seensaid.audit(data, ray_address=cluster)


def test_no_output_replaces_the_shards_or_the_images_that_they_name(cluster, backbone, tmp_path):
    rows = [row | {"image": f"../{row['image']}"} for row in read_lines(noisy_rooms(tmp_path, 32, seed=6))]
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "auditor.json").touch()
    for number in range(2):
        write_lines(tmp_path / "state" / f"{number}.jsonl", rows[number::2])
    data, on_ray = (
        tmp_path / "state" / "*.jsonl",
        {"engine": "ray", "ray_address": cluster, "overwrite": True},
    )
    with pytest.raises(InputError, match="would replace"):
        seensaid.audit(data, tmp_path, backbone=backbone, **on_ray)
    audit = seensaid.audit(data, backbone=backbone, pairs_only=True)
    with pytest.raises(InputError, match="would replace"):
        seensaid.clean(data, findings=audit, out=tmp_path / "images", **on_ray)
    assert len(list((tmp_path / "images").glob("*.png"))) == 32
