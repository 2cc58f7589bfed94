"""Which encoding text is in, by chardet."""

from __future__ import annotations

import re
from collections.abc import Iterable

from seensaid.base.errors import InputError

# What Excel, Notepad and PowerShell save.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255
    cp1256 cp1257 cp1258 cp874 cp932 gb18030 cp949 cp950 mac-roman""".split()
_NOT_ASCII = re.compile(rb"[\x80-\xff]+[^\r\n\x80-\xff]{0,200}[\r\n]*")
_SAMPLE_BYTES = 2**15
_CLOSE_SECOND = 0.9
# English with one accent fits Mac Roman as well as Windows-1252, which is far commoner.
_WEIGHT_OF_MAC = 0.75


def encoding_of(blocks: Iterable[bytes | bytearray], given: str | None, where: object) -> str:
    """`blocks` are the text's bytes from its start. `given` is for text that is not in a UTF."""
    if not (sample := _sample(blocks)):
        return "utf-8"
    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    scores = {
        name: each["confidence"] * (_WEIGHT_OF_MAC if name == "mac-roman" else 1)
        for each in guesses
        if (name := each["encoding"])
    }
    least = _CLOSE_SECOND * max(scores.values(), default=0)
    likely = [name for name in _ENCODINGS if scores.get(name, -1) >= least]
    if likely and likely[0].startswith("utf"):
        return likely[0]
    if given or not likely or _is_damaged_utf8(sample):
        return given or "utf-8"
    if len({sample.decode(name, errors="replace") for name in likely}) > 1:
        raise InputError(
            f"{where} is not UTF-8 text, and its encoding is not certain. "
            f"Give it with --encoding, such as {' or '.join(likely[:4])}."
        )
    return likely[0]


def _is_damaged_utf8(sample: bytes) -> bool:
    """Its bad line is then named. chardet alone takes two in three such files for a code page, in silence."""
    text = sample.decode(errors="replace")
    return text[0] == "\ufeff" or 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))


def _sample(blocks: Iterable[bytes | bytearray]) -> bytes:
    """The bytes that are not ASCII, with their lines or a part of a long one. They may lie far apart."""
    sample = bytearray()
    for number, block in enumerate(blocks):
        if not number and 0 in (head := block[:_SAMPLE_BYTES]):
            return bytes(head)  # UTF-16 cannot be cut into pieces
        end = 0
        for found in () if block.isascii() else _NOT_ASCII.finditer(block):
            sample += block[max(end, found.start() - 200) : found.start()].rpartition(b"\n")[2] + found[0]
            end = found.end()
            if len(sample) >= _SAMPLE_BYTES:
                return bytes(sample)
    return bytes(sample)
