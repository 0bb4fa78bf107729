"""The errors that users are meant to read."""


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it, the cause and the fix."""


class Stopped(RuntimeError):
    """A batch that could not go on, as on a full disk. What it finished is kept."""
