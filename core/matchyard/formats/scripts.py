"""Undoes what Windows does to scripts."""

import codecs


def mend_script(name: str, content: bytes) -> bytes:
    """A shell takes a CR or a BOM as part of a command, and javac refuses a BOM. Other files are kept."""
    bare = content.removeprefix(codecs.BOM_UTF8)
    if name.lower().endswith(".java"):
        return bare
    if not (name.lower().endswith((".sh", ".bash")) or bare.startswith(b"#!")):
        return content
    # A script whose first line is sound may carry packed data, which must stay as it is.
    saved_on_windows = bare.partition(b"\n")[0].endswith(b"\r")
    return bare.replace(b"\r\n", b"\n") if saved_on_windows else bare
