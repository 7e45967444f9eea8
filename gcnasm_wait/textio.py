"""Bytes to text and back, so that whatever was read is written again byte for byte."""

import codecs


def decode(data: bytes) -> tuple[str, str]:
    """The text and the encoding to give `encode`. Bytes that are not UTF-8 survive as escapes."""
    for mark, encoding in (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"):
        if data.startswith(mark) and len(data) % 2 == 0:  # as PowerShell redirects output
            return data.decode(encoding, "surrogatepass"), encoding
    return data.decode("utf-8", "surrogateescape"), "utf-8"


def encode(text: str, encoding: str = "utf-8") -> bytes:
    return text.encode(encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")
