"""Keeps text from the analysed code from acting as anything but text."""

import json
import re

# Controls, direction overrides, line separators, and the surrogates that stand for bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r'(?:"[^"]*"|\S)+')  # a quoted name is one word, spaces and all
_HARMLESS_WORD = re.compile(r"\(?[^\W_]+(?:['-][^\W_]+)*\)?")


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
    return _WORD.sub(_markdown_word, visible(text))


def _markdown_word(match: re.Match[str]) -> str:
    word = match[0].rstrip(",.;:?") or match[0]
    punctuation = match[0][len(word) :]
    return (word if _HARMLESS_WORD.fullmatch(word) else code_span(word)) + punctuation


def to_json(document: object) -> str:
    text = _SURROGATE.sub("\ufffd", json.dumps(document, indent=2, ensure_ascii=False))
    escaped = _UNPRINTABLE.sub(lambda match: match[0] if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)
    return escaped.replace("##[", "#\\u0023[") + "\n"
