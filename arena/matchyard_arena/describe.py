"""Tells an author what will be done with a bot, before it is uploaded."""

import tempfile
from pathlib import Path
from typing import Final

from matchyard.formats.bundles import Bundle
from matchyard.formats.companions import is_sb3_zip
from matchyard_arena.archives import is_archive, unpack
from matchyard_arena.recipes import choose_recipe, fill

CODINGAME_MAX_CHARACTERS: Final = 100_000


def describe_bundle(bundle: Bundle) -> list[str]:
    """Lines to print. Raises a MatchyardError if the bot's files do not tell how to run it."""
    if bundle.filename.lower().endswith(".onnx"):
        return [f"ONNX policy, {bundle.size:,} bytes"]
    with tempfile.TemporaryDirectory() as temporary:
        upload = bundle.save(Path(temporary, "upload.zip"))
        if is_sb3_zip(upload):
            return [f"Stable-Baselines3 model, {bundle.size:,} bytes"]
        recipe = choose_recipe(unpack(upload, bundle.filename, Path(temporary, "bot")))
        one_source_file = recipe.language not in (None, "jar") and not is_archive(upload, bundle.filename)
    if recipe.policy:
        return [f"Python policy: {recipe.policy}"]
    names = {"python": "python", "codingame_js": "codingame.cjs"}
    lines = [f"Program, from {recipe.reason}"]
    if recipe.build:
        lines.append(f"  build: {fill(recipe.build, **names)}")
    lines.append(f"  run:   {fill(recipe.run, **names) or 'the executable that the build makes'}")
    if one_source_file:
        count = codingame_characters(bundle.content)
        verdict = "OVER its limit of" if count > CODINGAME_MAX_CHARACTERS else "of"
        lines.append(
            f"  size:  {count:,} characters as CodinGame counts, {verdict} {CODINGAME_MAX_CHARACTERS:,}"
        )
    return lines


def codingame_characters(source: bytes) -> int:
    """UTF-16 units, of the text as it is once pasted into a browser: a line's ending counts as one."""
    text = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return len(text.encode("utf-16-le")) // 2
