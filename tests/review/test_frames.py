"""An audit of data in memory, lined up with that data again."""

import datasets
import pandas
import pytest
from PIL import Image
from review.made_up import FINDINGS, audit_of, finding

import seensaid
from seensaid import InputError


@pytest.fixture
def frame(data, monkeypatch):
    monkeypatch.chdir(data.parent)
    return pandas.read_json(data, lines=True, dtype=False).set_axis([70, 10, 10, 40, 30, 20, 60, 50])


def test_filter_keeps_the_rows_that_clean_keeps_with_their_index(frame, tmp_path):
    audit, before = audit_of(frame, tmp_path / "audit", FINDINGS), frame.copy()
    pandas.testing.assert_frame_equal(audit.filter(frame), before.loc[[70, 40, 30]])
    for cut in (0, 0.45, 0.7):
        dropped = seensaid.clean(frame, findings=audit, min_match=cut, dry_run=True).changes
        assert set(frame.id) - set(audit.filter(frame, min_match=cut).id) == {change.id for change in dropped}
    pandas.testing.assert_frame_equal(frame, before)


def test_findings_take_the_index_only_when_asked(frame, tmp_path):
    audit = audit_of(frame, tmp_path / "audit", [FINDINGS[3], FINDINGS[6]], sample=[3, 6])
    assert audit.to_dataframe().index.tolist() == [0, 1]
    assert frame.join(audit.to_dataframe(frame)["match"])["match"].dropna().to_dict() == {40: 0.8}
    with pytest.raises(InputError, match="sample"):
        audit.filter(frame)


def test_other_data_is_refused(frame, data, tmp_path):
    audit = audit_of(frame, tmp_path / "audit", FINDINGS)
    for use in (audit.filter, audit.to_dataframe):
        with pytest.raises(InputError, match="not the data that was audited"):
            use(frame.sort_index())
    with pytest.raises(InputError, match="use clean"):
        audit.filter(data)


@pytest.mark.parametrize("kind", ["records", "pandas", "datasets"])
def test_a_row_of_several_captions_loses_only_the_dropped_ones(kind, tmp_path):
    captions = [["a", "b", "c"], ["d"], ["e", "f"]]
    records = [
        {"image": Image.new("RGB", (8, 8)), "captions": each, "n": n} for n, each in enumerate(captions)
    ]
    given = {"records": list, "pandas": pandas.DataFrame, "datasets": datasets.Dataset.from_list}[kind](
        records
    )
    rows = [finding(str(n), text, 0.1 if text in "bd" else 0.9) for n, text in enumerate("abcdef")]
    kept = audit_of(given, tmp_path / "audit", rows).filter(given)
    assert type(kept) is type(given)
    kept = kept.to_dict("records") if kind == "pandas" else kept
    assert [(row["n"], row["captions"], row["image"].size) for row in kept] == [
        (0, ["a", "c"], (8, 8)),
        (2, ["e", "f"], (8, 8)),
    ]
    assert records[0]["captions"] == ["a", "b", "c"]


def test_a_real_audit_needs_no_folder(rooms, backbone, tmp_path):
    frame = (
        pandas.read_json(rooms, lines=True).sample(40, random_state=0).rename(columns={"caption": "words"})
    )
    frame.iloc[3, frame.columns.get_loc("words")] = ""
    audit = seensaid.audit(
        frame, backbone=backbone, images=rooms.parent, caption_column="words", pairs_only=True
    )
    findings = audit.to_dataframe(frame)
    assert findings["caption"].to_dict() == frame["words"].to_dict()
    assert audit.filter(frame).index.tolist() == findings.index[findings["match"] >= 0.5].tolist()
    assert frame.index[3] not in audit.filter(frame).index
    with pytest.raises(InputError, match="temporary"):
        seensaid.review(audit, data=frame, port=0)
    seensaid.review(audit, data=frame, port=0, decisions=tmp_path / "decisions.json").close()


def test_a_notebook_shows_the_verdict_and_counts_as_text(audit):
    audit.summary["notes"] = ["<script>"]
    shown = audit._repr_html_()
    assert audit.verdict in shown
    assert "<td>mismatched</td><td>2</td><td>drops</td>" in shown
    assert "<script>" not in shown
