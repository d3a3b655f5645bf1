"""Keeps text from the analysed code from acting as anything but text."""

import json
import re

# Controls, direction overrides, line separators, and the surrogates that stand for bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if code < 0x100 or 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"


def visible(text: str) -> str:
    return _UNPRINTABLE.sub(_escape, text)


def printable(text: str) -> str:
    """One line that is safe in a terminal and in a CI log, whose runner obeys `##[` and a leading `::`."""
    text = visible(text).replace("##[", "## [")
    return text.replace("::", ": :", 1) if text.lstrip().startswith("::") else text


def code_span(text: str) -> str:
    """Markdown that shows text exactly, and mentions nobody."""
    text = visible(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or text != text.strip() or not text else f"{fence}{text}{fence}"


def markdown(text: str) -> str:
    """A sentence of ours in which any word may come from the code. Words that could act go in code spans."""
    pieces = re.split(r'("[^"]*"|[^\s"]+|")', visible(text))
    return (
        "".join(
            p if re.fullmatch(r"\s*|\(?[^\W_]+(?:['-][^\W_]+)*[),.;:?]{0,2}", p) else code_span(p) for p in pieces
        ).replace("``", "`<!---->`")
        if "`" not in text
        else code_span(text)
    )


def to_json(document: object) -> str:
    text = _SURROGATE.sub("\ufffd", json.dumps(document, indent=2, ensure_ascii=False))
    escaped = _UNPRINTABLE.sub(lambda match: match[0] if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)
    return escaped.replace("##[", "#\\u0023[") + "\n"
