"""Turns a job into what a worker needs in order to run it."""

import hashlib
from collections.abc import Iterable
from typing import Final

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from matchyard.games.registry import find_game
from matchyard.wire.bots import BotSpec
from matchyard.wire.referees import EXTERNAL_SEEDS
from matchyard.wire.work import AttackJob, BuildJob, PlayJob, Rounds
from matchyard_server.entrants.models import Entrant
from matchyard_server.guard import attacks
from matchyard_server.ladder.source import Ladder
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import rules_of
from matchyard_server.scheduling.models import Job
from matchyard_server.worker_api import solo

SEED_LIMIT: Final = 2**53  # JavaScript, and so many a JSON reader, rounds larger numbers
BOTS: Final = select(Entrant.id, Entrant.bot, Entrant.owner_id).where(Entrant.id.in_(bindparam("ids")))


def assignment_for(db: Session, job: Job) -> AttackJob | BuildJob | PlayJob:
    league = db.get_one(League, job.league_id)
    ids = [player for player in job.players if isinstance(player, int)]
    rows = db.connection().execute(BOTS, {"ids": ids})
    specs = {entrant_id: bot and bot | {"owner": owner_id} for entrant_id, bot, owner_id in rows}
    bots = [BotSpec.model_validate(specs.get(player, {"builtin": player})) for player in job.players]
    if job.kind in attacks.SOURCES:
        return attacks.attack_job(db, job, rules_of(league), bots[0])
    if not job.lineups:
        return BuildJob(id=job.id, rules=rules_of(league), bot=bots[0])

    game = find_game(league.game) if league.game else None
    allowed = game.seeds if game else EXTERNAL_SEEDS
    # In a mirrored game a seed's second match says little that is new. A gate's two versions may be nearly
    # the same bot, and then it is that repeat which cancels the luck.
    reseeded = game is not None and game.mirrored and job.kind == Ladder.kind
    rounds = [
        Rounds(
            players=players,
            first=first,
            seeds=draw_seeds(job.seed_key, range(first, first + count), allowed)
            if job.seed is None
            else [job.seed],
            later_seeds=[
                draw_seeds(f"{job.seed_key} {shift}", range(first, first + count), allowed)
                for shift in range(1, len(players) if reseeded else 0)
            ],
        )
        for players, first, count in job.lineups
    ]
    return PlayJob(
        id=job.id,
        rules=rules_of(league),
        bots=bots,
        rounds=solo.split(rounds) if league.seats == 1 else rounds,
        replays=int(job.stored),
        rotate=job.seed is None,
    )


def draw_seeds(key: str, rounds: Iterable[int], allowed: range) -> list[int]:
    """Nobody without the key can foresee them, and a job that is sent again gets the same ones."""
    lowest = max(allowed.start, 0)
    width = min(allowed.stop, SEED_LIMIT) - lowest
    digests = (hashlib.blake2s(f"{key} {number}".encode()).digest() for number in rounds)
    return [lowest + int.from_bytes(digest) % width for digest in digests]
