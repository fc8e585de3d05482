"""From a rule to the code that steps tiles, and boards that are stepped by it without Hashlife."""


class BoardFullError(Exception):
    """A sparse board needs more memory than it may have. It is still whole, at the generation reached."""
