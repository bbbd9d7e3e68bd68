"""The parameters of Flappy Bird's built-in bots."""

from pydantic import Field

from matchyard.validation import Settings


class RandomParameters(Settings):
    jump_chance: float = Field(0.5, ge=0, le=1)


class HoverParameters(Settings):
    sight: int = Field(400, ge=0, le=600, description="How far ahead it heeds bars")
    margin: int = Field(40, ge=0, le=200, description="The clearance that it aims for")
    braking: float = Field(1.0, ge=0, le=3, description="How much it allows for its stopping distance")
