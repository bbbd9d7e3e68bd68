"""The parameters of the scripted bots. Each style is a far corner of the same space."""

from typing import Annotated

from pydantic import Field

from matchyard.validation import Settings

FirstTrip = Annotated[
    int, Field(ge=0, le=2, description="The deepest type of fish sought before the first save")
]
DepthPull = Annotated[
    float, Field(ge=-1, le=3, description="Distance forgiven for each unit of a fish's depth")
]
Teamwork = Annotated[
    int, Field(ge=0, le=8000, description="Distance added to a fish that is nearer the mate")
]
BankAt = Annotated[int, Field(ge=1, le=96, description="A drone surfaces with scans worth this many points")]
RaceStake = Annotated[
    int, Field(ge=0, le=30, description="It surfaces if waiting would cost this much; 0 never")
]
LightRange = Annotated[
    int, Field(ge=0, le=5000, description="Strong light when a wanted fish may be this near")
]
LightRest = Annotated[int, Field(ge=0, le=8, description="Turns of normal light between two of strong light")]
Berth = Annotated[
    int, Field(ge=0, le=3000, description="It veers off and dims its light this near a monster")
]
PushRange = Annotated[int, Field(ge=0, le=5000, description="It herds off the map fish this near a side")]


class Style(Settings):
    first_trip: FirstTrip = 2
    depth_pull: DepthPull = 0.0
    teamwork: Teamwork = 4000
    bank_at: BankAt = 96
    race_stake: RaceStake = 0
    light_range: LightRange = 2400
    light_rest: LightRest = 1
    berth: Berth = 0
    push_range: PushRange = 0


class Banker(Style):
    first_trip: FirstTrip = 0
    depth_pull: DepthPull = -0.5
    bank_at: BankAt = 16
    light_rest: LightRest = 0


class Diver(Style):
    depth_pull: DepthPull = 2.0
    light_rest: LightRest = 2


class Pusher(Style):
    push_range: PushRange = 2500
    bank_at: BankAt = 40


class Cautious(Style):
    first_trip: FirstTrip = 1
    bank_at: BankAt = 24
    light_range: LightRange = 3000
    light_rest: LightRest = 3
    berth: Berth = 1800


class Racer(Style):
    depth_pull: DepthPull = 0.5
    race_stake: RaceStake = 6
