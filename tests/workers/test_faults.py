import pytest

from tests.workers.faults import run_with_faults


@pytest.mark.parametrize("several_machines", [False, True], ids=["sqlite-embedded", "postgresql-redis"])
def test_nothing_is_lost_or_counted_twice_when_processes_are_killed(tmp_path, several_machines):
    audit = run_with_faults(tmp_path, several_machines, kills=4, matches=2000, seed=1)

    assert len(audit.kills) == (4 if several_machines else 2)
    assert audit.matches >= 2000
    assert (audit.lost_uploads, audit.miscounted_matches, audit.processes_left) == (0, 0, 0)
    assert audit.rating_error < 1e-3
