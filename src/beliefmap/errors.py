"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A mistake in what the user gave us. The message names the cause and, where there is one, the remedy."""
