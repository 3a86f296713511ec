"""Which encoding some bytes have. chardet decides."""

from collections.abc import Sequence


def guess_encoding(sample: bytes, among: Sequence[str], otherwise: str | None) -> str | None:
    """The likeliest of some encodings, or `otherwise` if none fits. None for bytes that are no text."""
    import chardet

    return chardet.detect(
        sample,
        max_bytes=(1 << 18) - 1,  # Short of a whole block, which may end inside a character.
        include_encodings=among,
        no_match_encoding=otherwise,
        empty_input_encoding=otherwise,
        compat_names=False,
    )["encoding"]


def name_of_bytes(name: bytes, otherwise: str) -> str:
    """Archives made on macOS or on Chinese Windows do not say how their files' names are encoded."""
    return name.decode(guess_encoding(name, ("utf-8", "gb18030"), otherwise) or otherwise, "backslashreplace")


def decode_name(name: str) -> str:
    """A file's name as text, also where the system could not decode it."""
    parts = name.split("/")
    return "/".join(p if p.isprintable() else name_of_bytes(p.encode(errors="surrogateescape"), "utf-8") for p in parts)
