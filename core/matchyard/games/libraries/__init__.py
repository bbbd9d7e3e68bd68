"""Games that another library plays, such as OpenSpiel and PettingZoo.

    Environment (one adapter for each library) -> Episodes (arrays) -> LibraryMatches -> LibraryGame

Everything up to `Episodes` needs NumPy alone, so that it can run in a process of its own.
"""
