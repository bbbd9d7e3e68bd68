from matchyard_server.guard.views import run_curves

__all__ = ["run_curves"]
