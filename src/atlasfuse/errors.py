"""The one exception that users see as a message instead of a traceback."""


class InputError(Exception):
    """A file or setting that the user has to fix. The message names it and says what is wrong."""
