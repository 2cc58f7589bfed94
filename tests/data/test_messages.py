"""Users' text reaches no terminal raw, and credentials reach no message."""

import json

import pytest
from data.builders import put_lines

from seensaid import InputError
from seensaid.base.messages import redacted
from seensaid.base.progress import log

HOSTILE = "a\x1b[2J\x9b\u202e\u2066\r\x07b"


def test_output_is_escaped_and_json_keeps_its_values(tmp_path, command):
    caption = f"{HOSTILE} 👩\u200d🚀"
    rows = [{"image": f"{HOSTILE}\nforged.jpg", "text": text} for text in (caption, "")]
    table = put_lines(tmp_path / "d.jsonl", rows)
    for flags in ([], ["--json"], ["--image-column", HOSTILE], ["--rows"]):
        _, out, errors = command("inspect", table, *flags)
        assert "1b[2J" in out + errors and "\nforged" not in out + errors
        assert set(HOSTILE).intersection(out + errors) <= set("a[2Jb")
    assert json.loads(out.splitlines()[0])["caption"] == caption
    assert "👩\u200d🚀" in out


def test_errors_and_log_lines_are_safe_in_a_host_program(caplog):
    text = "https://me:secret@host/a.tar?sig=secret \x1b\n"
    log.warning("%s is bad", text)
    assert caplog.messages == [str(InputError(f"{text} is bad"))] == [r"https://host/a.tar \u001b\n is bad"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3://KEY:se/cr+et@bucket/a.tar", "s3://bucket/a.tar"),
        ("url='https://u:p@ss@host:80/a?X-Amz-Signature=1&b=2'", "url='https://host:80/a'"),
        ("hf://datasets/me/set@main/a-?.parquet", None),
        ("http://host:8000/a@2x.png", None),
        ("denied for a-long-secret-key", "denied for $AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_credentials_are_removed_and_nothing_else(monkeypatch, text, expected):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-long-secret-key")
    assert redacted(text) == (expected or text)
