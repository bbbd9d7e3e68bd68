"""The parameters of Flappy Bird's built-in bots."""

from typing import Final, Literal

from pydantic import Field

from matchyard.validation import Settings

DEEPEST: Final = 32


class RandomParameters(Settings):
    jump_chance: float = Field(0.5, ge=0, le=1)


class HoverParameters(Settings):
    sight: int = Field(400, ge=0, le=600, description="How far ahead it heeds bars")
    margin: int = Field(40, ge=0, le=200, description="The clearance that it aims for")
    braking: float = Field(1.0, ge=0, le=3, description="How much it allows for its stopping distance")


class TreeParameters(Settings):
    heuristic: Literal["convex", "geometric", "exact"] = "convex"
    alpha: float = Field(0.9, ge=0, le=2, description="The heuristic's first weight")
    beta: float = Field(0.8, ge=0, le=2, description="Its second; `convex` reads more than 1 as 1")
    depth: int = Field(0, ge=0, le=DEEPEST, description="Turns to search; 0 follows the furthest bar")
    beyond: int = Field(5, ge=0, le=9, description="Turns added to a depth that follows the bars")
    points: bool = Field(True, description="In `hard`, seek the most points, not the most leaves")
    survival: float = Field(250, ge=0, le=400, description="The points that a leaf of worth 1 stands for")
    retry: bool = Field(True, description="Search less deep while neither move is worth anything")
    slips: float = Field(0, ge=0, le=0.1, description="The chance in each turn of making the other move")
    recycle: bool = Field(True, description="Keep the last search while it holds; changes no decision")


class CounterParameters(TreeParameters):
    alpha: float = Field(0.0, ge=0, le=2)
    depth: int = Field(18, ge=0, le=DEEPEST)
    points: bool = False
    retry: bool = False


class GliderParameters(TreeParameters):
    heuristic: Literal["convex", "geometric", "exact"] = "geometric"
    alpha: float = Field(1.75, ge=0, le=2)
    beta: float = Field(0.75, ge=0, le=2)
    points: bool = False
    slips: float = Field(0.015, ge=0, le=0.1)


class DaredevilParameters(TreeParameters):
    survival: float = Field(40, ge=0, le=400)
    slips: float = Field(0.003, ge=0, le=0.1)
