from matchyard_server.guard.watch import strengths

__all__ = ["strengths"]
