"""`review` as a program and a browser meet it. What the page does with it is in test_page.py."""

import errno
import io
import json
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image
from review.asking import Client, change
from review.made_up import FINDINGS, audit_of, contents, finding, write_pairs
from tiny import read_lines, write_lines

import seensaid
from seensaid import InputError
from seensaid.findings.decisions import Decision, read_review
from seensaid.findings.parquet import write_part
from seensaid.reviewing import index

DROP = {"action": "drop"}
DROP_FINE = change("pair:fine", DROP)


@pytest.fixture
def serve():
    started = []

    def start(audit, **options):
        started.append(seensaid.review(audit, port=0, **options))
        return Client(started[-1].url)

    yield start
    for review in started:
        review.close()


def page_data(page):
    return json.loads(page.split(b'application/json">')[1].split(b"</script>")[0])


def saved(audit):
    return read_review(audit.folder / "decisions.json", audit.summary["dataset"]["fingerprint"]).decisions


def test_the_command_prints_its_address_and_stops_at_ctrl_c(audit):
    script = "import sys, seensaid.__main__ as m\ntry: m.run()\nfinally: assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)\n" + script]
    with subprocess.Popen(
        [*command, "review", audit.folder, "--port", "0"], stdout=subprocess.PIPE
    ) as server:
        try:
            url = server.stdout.readline().split()[-1].decode()
            assert url.startswith("http://127.0.0.1:")
            Client(url).decide("fine", DROP)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    assert saved(audit) == {"fine": Decision(keep=False)}


def test_every_pair_is_reached_once_by_paging(serve, tmp_path):
    rows = [finding(str(n), "A dog.", (n * 37 % 1500) / 1500, image="a.png") for n in range(1500)]
    client = serve(audit_of(write_pairs(tmp_path / "data", rows), tmp_path / "audit", rows))
    matches, start = [], 0
    while len(matches) < 750:
        page = client.ask("pairs", {"tab": "mismatched", "start": start})
        assert (page["total"], page["before"]) == (750, len(matches))
        matches, start = matches + [card["assessment"]["match"] for card in page["cards"]], page["end"]
    assert matches == [n / 1500 for n in range(750)]


def test_the_server_and_the_file_draw_the_same_sample(serve, tmp_path):
    rows = [finding(str(n), "A dog.", n / 2000, image="a.png") for n in range(2000)]
    audit = audit_of(write_pairs(tmp_path / "data", rows), tmp_path / "audit", rows)
    pages = serve(audit).send("/")[1], (audit.folder / "report.html").read_bytes()
    served, in_file = map(page_data, pages)
    assert served["sample"] == in_file["sample"]
    assert served["totals"] == in_file["totals"]
    flagged = [pair["match"] for pair in served["sample"] if pair["stratum"] == "under-cut"]
    assert len(flagged) == 150
    assert len({place % 6 for place, pair in enumerate(served["sample"][:60]) if pair["match"] < 0.5}) == 6
    assert sum(flagged) / 150 == pytest.approx(0.25, abs=0.035)  # three standard errors


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_sites_are_refused(serve, audit, headers):
    client = serve(audit)
    assert client.send("/", **headers)[0] == client.send("/images/0", **headers)[0] == 403
    assert client.post("save", [DROP_FINE], **headers)[0] == 403
    assert not (audit.folder / "decisions.json").exists()


def test_nothing_is_served_or_saved_without_this_runs_token(serve, audit):
    owner, earlier, stranger = serve(audit), serve(audit), serve(audit)
    typed = {"action": "keep", "caption": "Mine."}
    owner.decide("fine", typed)
    stranger.host = owner.host
    for stranger.query in ("", "token=", "token=%C3%A9", owner.query[:-1], earlier.query):
        assert {stranger.send(path)[0] for path in ("/", "/images/0")} == {403}
        assert {stranger.post(name, {})[0] for name in ("pairs", "state", "thumbnails")} == {403}
        assert stranger.post("save", [change("pair:fine", None, before=typed)])[0] == 403
    assert saved(audit) == {"fine": Decision(keep=True, caption="Mine.")}
    token = owner.query.removeprefix("token=").encode()
    assert len(token) >= 32 and not any(token in content for content in contents(audit.folder).values())


def test_a_change_to_what_the_page_has_not_seen_is_not_made(serve, audit):
    client, typed = serve(audit), {"action": "keep", "caption": "Typed elsewhere."}
    assert client.decide("fine", typed) == client.decide("fine", typed) == []
    assert client.decide("fine", None, before={"action": "keep"}) == [["pair:fine", typed]]
    assert saved(audit) == {"fine": Decision(keep=True, caption="Typed elsewhere.")}


def test_the_cut_the_flags_and_the_answers_outlast_the_server(serve, audit):
    values = [["pair:a:b", DROP], ["answer:near", "flawed"], ["drop:tiny", True], ["cut:", 0]]
    serve(audit).ask("save", [change(*each) for each in values])
    assert serve(audit).ask("state") == values
    stored = json.loads((audit.folder / "decisions.json").read_bytes())
    assert (stored["min_match"], stored["drop"], stored["answers"]) == (0, ["tiny"], {"near": "flawed"})


def test_a_tunnel_may_change_the_port(serve, audit):
    assert serve(audit).post("state", Host="localhost:9000", Origin="http://localhost:9000") == (
        200,
        b"[]",
    )


def test_bad_requests_save_nothing(serve, audit):
    client = serve(audit)
    assert client.post("save", [DROP_FINE], Content_Type="text/plain")[0] == 415
    assert client.send("/api/save", "", Content_Length=str(2**40))[0] == 413
    for changes in (
        {},
        [DROP_FINE, change("pair:tags", {"action": "burn"})],
        [change("pair:fine", DROP | {"caption": "a" * 20_001})],
        *([change(key, 2)] for key in ("cut:", "answer:fine", "drop:tiny", "other:")),
    ):
        assert client.post("save", changes)[0] == 400
    for query in ({"tab": "none"}, {"start": -1}, {"search": "a " * 300}):
        assert client.post("pairs", query)[0] == 400
    assert client.ids(search=r"\E(?[ *") == []
    assert not (audit.folder / "decisions.json").exists()


def test_only_the_datasets_images_are_served(serve, tmp_path):
    rows = [finding("png", "A dog."), finding("tiff", "A dog.", image="b.tif")]
    rows.append(finding("notes", "A dog.", fault="unreadable_image", image="notes.txt"))
    data = write_pairs(tmp_path / "data", rows)
    client = serve(audit_of(data, tmp_path / "audit", rows))
    assert client.send("/images/0") == (200, (data.parent / "png.png").read_bytes())
    converted = Image.open(io.BytesIO(client.send("/images/1")[1]))
    assert (converted.format, converted.size) == ("PNG", (64, 48))
    for path in (
        "/images/2",
        "/images/3",
        "/images/-1",
        "/images/../pairs.jsonl",
        "/summary.json",
        str(data),
    ):
        assert client.send(path)[0] == 404
    assert list(client.ask("thumbnails", [[-1, False], [0, True], [3, False]])) == ["0"]


def test_two_servers_and_a_copied_file_lose_no_decision(serve, audit):
    clients = serve(audit), serve(audit)
    document = {"version": 1, "dataset": audit.summary["dataset"], "decisions": [{"id": "fine", **DROP}]}
    (audit.folder / "decisions.json").write_text(json.dumps(document))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: clients[n % 2].decide(FINDINGS[n]["id"], DROP), range(1, 8)))
    clients[0].decide("near", None, before=DROP)
    assert set(saved(audit)) == {row["id"] for row in FINDINGS} - {"near"}
    assert clients[1].ids(status="undecided") == ["near"]


def test_a_full_disk_is_reported_and_leaves_the_earlier_decisions(serve, audit, monkeypatch):
    def fill_up(path, content):
        path.write_text("{")
        raise OSError(errno.ENOSPC, "No space left on device")

    client = serve(audit)
    client.decide("fine", DROP)
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    status, message = client.post("save", [change("pair:near", DROP)])
    assert (status, b"No space" in message) == (500, True)
    assert list(saved(audit)) == ["fine"] and client.ask("state") == [["pair:fine", DROP]]


def test_a_file_that_is_not_this_datasets_decisions_is_never_replaced(audit, data):
    other = {"version": 1, "dataset": {"label": "other", "fingerprint": "0"}, "decisions": []}
    (audit.folder / "decisions.json").write_text(json.dumps(other))
    for file, cause in [(None, "another dataset"), (data, "not valid JSON"), (data.parent, "is a folder")]:
        with pytest.raises(InputError, match=cause):
            seensaid.review(audit, port=0, decisions=file)


def test_the_index_is_built_once_and_again_when_it_is_stale_or_damaged(serve, audit, data, monkeypatch):
    builds, build = [], index._build
    monkeypatch.setattr(index, "_build", lambda *arguments: builds.append(build(*arguments)))
    serve(audit), serve(audit)
    assert len(builds) == 1
    changed = [*FINDINGS[:2], FINDINGS[2] | {"match": 0.47}, *FINDINGS[3:]]
    audit = audit_of(data, audit.folder, changed)
    assert serve(audit).ids(tab="mismatched") == ["near", "worst"]
    for name in ("pairs.arrow", "0.npy", "index.json"):
        (path := audit.folder / ".review" / "index" / name).unlink()
        path.write_bytes(b"")
        assert len(serve(audit).ids()) == 8
    assert len(builds) == 5


def test_a_sampled_audit_shows_each_pairs_own_image(serve, data, tmp_path):
    client = serve(audit_of(data, tmp_path / "audit", [FINDINGS[3], FINDINGS[6]], sample=[3, 6]))
    cards = client.ask("pairs", {})["cards"]
    assert {card["id"]: card["picture"] for card in cards} == {"word": 3, "broken": 6}


def test_findings_in_parquet_are_served_like_those_in_json(serve, audit, tmp_path):
    folder = shutil.copytree(audit.folder, tmp_path / "in parquet")
    (folder / "findings.jsonl").unlink()
    write_part(folder / "findings", 0, [row | {"warnings": []} for row in FINDINGS])
    assert serve(folder).ask("pairs", {}) == serve(audit).ask("pairs", {})


def test_an_audit_of_version_1_finds_its_dataset_from_another_folder(serve, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "project" / "runs" / "audit")
    (folder / "pairs.jsonl").rename(tmp_path / "project" / "pairs.jsonl")
    for name in ("1.png", "2.png", "3.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / "project" / name)
    (tmp_path / "pairs.jsonl").write_text('{"image": "1.png", "caption": "Another set of that name."}\n')
    monkeypatch.chdir(tmp_path)
    client = serve(folder)
    assert (client.ids(), client.ids(status="keep")) == (["2", "1", "3"], ["2"])
    assert client.send("/images/0")[0] == 200


def test_a_moved_or_changed_dataset_is_asked_for(serve, audit, data, tmp_path):
    moved = data.parent.rename(tmp_path / "moved") / data.name
    with pytest.raises(InputError, match="Give it with --data"):
        serve(audit)
    assert f"seensaid clean {moved} --findings".encode() in serve(audit, data=moved).send("/")[1]
    moved.write_bytes(moved.read_bytes().replace(b"A red", b"A blue"))
    with pytest.raises(InputError, match="has changed since"):
        serve(audit, data=moved)


def test_a_port_in_use_is_named(audit):
    with seensaid.review(audit, port=0) as first, pytest.raises(InputError, match="Choose another --port"):
        seensaid.review(audit, port=urlsplit(first.url).port)


def write_shards(folder, rooms):
    rows = read_lines(rooms)
    for number in range(2):
        with tarfile.open(folder / f"part-{number}.tar", "w") as tar:
            for n, row in list(enumerate(rows))[number::2]:
                (text := folder.parent / "caption.txt").write_text(row["caption"])
                tar.add(rooms.parent / row["image"], f"{n}.png")
                tar.add(text, f"{n}.txt")
    return "my data/part-{0..1}.tar", {}


def write_table_with_images_in_the_working_folder(folder, rooms):
    shutil.copytree(rooms.parent / "images", folder.parent / "images")
    rows = [{"image": row["image"], "it's": row["caption"]} for row in read_lines(rooms)]
    (folder / "lists").mkdir()
    write_lines(folder / "lists" / "a.v2.jsonl", rows)
    return "my data/lists/a.v2.jsonl", {"caption_column": "it's"}


@pytest.mark.parametrize("write", [write_shards, write_table_with_images_in_the_working_folder])
def test_a_real_audit_is_served_and_cleaned_from_another_folder(
    write, serve, command, rooms, backbone, tmp_path, monkeypatch
):
    (tmp_path / "project" / "my data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    name, options = write(Path("my data").absolute(), rooms)
    seensaid.audit(name, tmp_path / "audit", backbone=backbone, pairs_only=True, **options)
    monkeypatch.chdir(tmp_path)
    client = serve("audit")
    assert client.send("/images/0") == (200, (rooms.parent / "images" / "0.png").read_bytes())
    for page in (client.send("/")[1], Path("audit/report.html").read_bytes()):
        found = page_data(page)
        kept = sum(each["pairs"] for each in found["totals"]["outcomes"] if not each["dropped"])
        code, output, errors = command(*shlex.split(found["command"]["start"])[1:], "--overwrite")
        assert (code, f"Kept {kept} of 64" in output) == (0, True)
        assert "compared with the audit" not in errors
