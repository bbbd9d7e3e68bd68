"""Calls about histories."""

from matchyard.client.connection import Connection


class HistoryCalls(Connection):
    pass
