"""What the server knows of a checkpoint beyond its file: its Python, its owner, and its packed copies."""

import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import ForbiddenError, InvalidInputError
from matchyard_server.entrants.models import Entrant
from matchyard_training.packing.files import pack_file

from tests.server.conftest import sqlite_only

NET = Upload("net.py", b"import torch")


@sqlite_only
def test_only_admins_name_use_or_see_a_python_and_jobs_carry_it_with_the_owner(site):
    league, ann = site.league(), site.user("ann")
    site.admin.add_runtime("net", NET)
    site.enter(league, "theirs", ann, runtime="net")
    assert site.admin.add_runtime("net", NET, "/opt/train/bin/python").version == 2
    site.enter(league, "mine", runtime="net")
    worker = site.worker()

    worker.work_until(lambda: len(worker.jobs) >= 2)

    mine, theirs = sorted((job.bot for job in worker.jobs[:2]), key=lambda bot: bot.upload.filename)
    assert (mine.python, theirs.python) == ("/opt/train/bin/python", None)
    assert len({mine.owner, theirs.owner, None}) == 3
    assert [one.python for one in ann.runtimes()] == [None, None]
    with pytest.raises(ForbiddenError, match="Only admins may name a Python"):
        ann.add_runtime("own", NET, "/bin/sh")
    with pytest.raises(ForbiddenError, match="it is for admins"):
        site.enter(league, "again", ann, runtime="net")
    with pytest.raises(InvalidInputError, match="absolute path"):
        site.admin.add_runtime("net", NET, "python")


def test_a_packed_bot_is_tied_to_its_checkpoint_whichever_comes_first(site, tmp_path):
    league, ann = site.league(), site.user("ann")
    (tmp_path / "weights").write_bytes(b"ppo@1")
    (tmp_path / "bot.py").write_text("print(0)")
    pack_file(tmp_path / "weights", tmp_path / "packed.py", into=tmp_path / "bot.py")
    packed = (tmp_path / "packed.py").read_bytes()

    early, strangers = site.enter(league, "early", content=packed), site.enter(league, "ann's", ann, packed)
    checkpoint = site.enter(league, "ppo@1")
    late = site.enter(league, "late", content=packed.replace(b"\n", b"\r\n"))

    with site.server.reading() as db:
        sources = [db.get_one(Entrant, one.id).packed_from_id for one in (early, late, strangers)]
    assert sources == [checkpoint.id, checkpoint.id, None]


def test_a_gates_own_runtime_is_not_listed_and_goes_with_its_last_entrant(site):
    leagues, own = [site.league(name) for name in ("spring", "autumn")], f"gate-{'0f' * 8}"
    site.admin.add_runtime("gate-keeper", Upload("net.py", b"another"))
    file = site.settings.data / "artifacts" / site.admin.add_runtime(own, NET).sha256
    first, _ = (site.enter(league, "a", runtime=own) for league in leagues)

    site.admin.delete_entrant(first.id)
    assert file.exists()
    site.admin.delete_league("autumn")
    assert not file.exists()

    site.admin.add_runtime(own, NET)
    last = site.enter("spring", "b", runtime=own)
    assert [one.name for one in site.admin.runtimes()] == ["gate-keeper"]
    site.admin.delete_entrant(last.id)
    assert not file.exists()
