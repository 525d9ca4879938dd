"""The one error that is shown to the user."""


class BenchError(Exception):
    """A measurement could not be made. The text says why."""
