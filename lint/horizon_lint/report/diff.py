"""Fixes as a patch that `git apply` takes."""

from difflib import diff_bytes, unified_diff

from horizon_lint.sources.text import encode


def _lines(data: bytes) -> list[bytes]:
    *whole, last = data.split(b"\n")
    lines = [line + b"\n" for line in whole]
    if last:
        lines.append(last + b"\n\\ No newline at end of file\n")
    return lines


def patch(path: str, old: bytes, new: bytes) -> bytes:
    # A tab tells git where a name with spaces ends.
    name = encode(path + "\t" if " " in path else path)
    return b"".join(diff_bytes(unified_diff, _lines(old), _lines(new), b"a/" + name, b"b/" + name))
