"""The steps that Ray's workers share, with their files in a bucket and this process as the only worker."""

from test_partitions import in_shards, made_up

import seensaid
from seensaid.base.partitions import Partitions, Workers
from seensaid.base.storage import as_path
from seensaid.cleaning.on_ray import clean_on_ray
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.data import read_dataset
from seensaid.data.shards import list_shards
from seensaid.findings.summary import AuditFacts, DatasetOutline
from seensaid.reviewing.sharded import write_sharded_audit


def test_an_audit_is_written_to_a_bucket_and_clean_shuffles_through_it(s3, tmp_path, monkeypatch):
    data, here = in_shards(tmp_path, rows := made_up(), monkeypatch)
    root, outline = as_path(s3.root), DatasetOutline.of(read_dataset(data))
    findings = Partitions([lambda: iter(rows[:25]), lambda: iter(rows[25:])], sizes=[25, 35])
    facts = AuditFacts(
        noisy_share=0.25, noisy_share_interval=None, total_pairs=60, fingerprint="", settings={}, notes=()
    )
    audit = write_sharded_audit(root / "audit", outline, findings, facts, {}, lambda some: [b""] * len(some))
    assert all(audit.summary[name] == here.summary[name] for name in ("dataset", "account", "wrong_words"))
    options, outputs = CleanOptions(drop=("duplicate",)), Outputs(out=root / "ids.txt", ids_only=True)
    clean_on_ray(Workers(), list_shards(data), audit, None, options, outputs)
    seensaid.clean(data, findings=here, drop="duplicate", out=tmp_path / "ids.txt", ids_only=True)
    assert (root / "ids.txt").read_bytes() == (tmp_path / "ids.txt").read_bytes()
    assert not [each for each in root.iterdir() if each.name.startswith(".partial-")]
