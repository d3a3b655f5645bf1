"""Fixes as a patch that `git apply` takes."""

from difflib import diff_bytes, unified_diff

from horizon_lint.sources.text import encode


def patch(path: str, old: bytes, new: bytes) -> bytes:
    def lines(data: bytes) -> list[bytes]:
        *whole, last = data.split(b"\n")
        return [line + b"\n" for line in whole] + [last + b"\n\\ No newline at end of file\n"] * bool(last)

    name = encode(path) + b"\t" * (" " in path)
    return b"".join(diff_bytes(unified_diff, lines(old), lines(new), b"a/" + name, b"b/" + name))
