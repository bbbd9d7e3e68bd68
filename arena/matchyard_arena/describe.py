"""Tells an author what will be done with a bot, before it is uploaded."""

import tempfile
from pathlib import Path
from typing import Final

from matchyard.formats.bundles import Bundle
from matchyard.formats.checkpoints import WeightsFormat, weights_format
from matchyard_arena.archives import is_archive, unpack
from matchyard_arena.recipes import choose_recipe, fill
from matchyard_arena.weights import network_settings

CODINGAME_MAX_CHARACTERS: Final = 100_000
MODELS: Final = {WeightsFormat.SB3: "Stable-Baselines3", WeightsFormat.TORCHSCRIPT: "TorchScript"}


def describe_bundle(bundle: Bundle, is_runtime: bool = False, may_be_codingame: bool = True) -> list[str]:
    """Lines to print. Raises a MatchyardError if the bot's files do not tell how to run it."""
    if bundle.filename.lower().endswith(".onnx"):
        return [f"ONNX policy, {bundle.size:,} bytes"]
    with tempfile.TemporaryDirectory() as temporary:
        upload = bundle.save(Path(temporary, "upload.zip"))
        if model := MODELS.get(weights_format(upload)):
            return [f"{model} model, {bundle.size:,} bytes"]
        folder = unpack(upload, bundle.filename, Path(temporary, "bot"))
        if is_runtime and network_settings(folder):
            return ["Code for torch networks, which are given the game's features"]
        recipe = choose_recipe(folder)
        one_source_file = recipe.language not in (None, "jar") and not is_archive(upload, bundle.filename)
    if recipe.policy:
        return [f"Python policy: {recipe.policy}"]
    names = {"python": "python", "codingame_js": "codingame.cjs"}
    lines = [f"Program, from {recipe.reason}"]
    if recipe.build:
        lines.append(f"  build: {fill(recipe.build, **names)}")
    lines.append(f"  run:   {fill(recipe.run, **names) or 'the executable that the build makes'}")
    if one_source_file and may_be_codingame:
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
