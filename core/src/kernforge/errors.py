"""Errors that are the user's to fix."""


class KernforgeError(Exception):
    """Bad usage or input. The command line prints the message, with no traceback, and exits 2."""


class ConflictError(KernforgeError):
    """Someone else changed a record first."""
