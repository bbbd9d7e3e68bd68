"""Runs a test as each kind of user that the sandbox treats differently."""

import multiprocessing
import os
import tempfile
import traceback
from pathlib import Path

import pytest

from matchyard_arena.languages import python_toolchain
from matchyard_arena.sandbox import libc
from matchyard_arena.sandbox.mounts import Mounts

from tests.support import ROOT

ORDINARY_UID = 54321
PR_CAPBSET_DROP = 24
CAP_SYS_ADMIN = 21


def as_each_user(test):
    """The test takes one argument: a folder of that user's own."""

    @pytest.mark.parametrize("identity", ["root", "root in a container", "ordinary user"])
    def parametrized(identity):
        if os.geteuid() and identity != "ordinary user":
            pytest.skip("needs root")
        context = multiprocessing.get_context("fork")
        report, child_report = context.Pipe(duplex=False)
        child = context.Process(target=_run, args=(identity, test, child_report))
        child.start()
        child_report.close()
        failure = report.recv()
        child.join()
        if isinstance(failure, tuple):
            pytest.skip(*failure)
        assert failure is None, failure

    return parametrized


def _run(identity, test, report):
    try:
        _become(identity)
        with tempfile.TemporaryDirectory() as folder:
            test(Path(folder))
    except pytest.skip.Exception as skipped:
        report.send((skipped.msg,))
    except BaseException:
        report.send(traceback.format_exc())
    else:
        report.send(None)


def _become(identity):
    if identity == "root in a container":  # Docker leaves root no right to mount.
        libc.call("prctl", PR_CAPBSET_DROP, CAP_SYS_ADMIN)
    elif identity == "ordinary user" and os.geteuid() == 0:
        mounts = Mounts()
        for path in (ROOT, *python_toolchain().readable):
            mounts.reveal(path)
        os.setgroups([])
        os.setgid(ORDINARY_UID)
        os.setuid(ORDINARY_UID)
        os.chdir("/")
        os.environ.update(PATH="/usr/bin:/bin", TMPDIR="/tmp")
        tempfile.tempdir = None
