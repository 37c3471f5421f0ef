"""Errors whose message is written for the user. The CLI prints them without a traceback."""


def printable(text: object, keep: str = "") -> str:
    """Spell out control characters. Text from a stranger's file must not steer the terminal."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in str(text))


class InputError(ValueError):
    """A setting, file, player or move that cannot be used."""


class RunError(RuntimeError):
    """Work that started well and cannot go on."""


class UnreadableHereError(InputError):
    """A file that is not damaged, but needs a newer release or a model of the user's own."""


class WriteError(OSError):
    """The system refused a write. It has that error's number and words, and the file's name."""

    kept = ""  # what is still there, as a sentence

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}. {self.kept}".rstrip(". ")
