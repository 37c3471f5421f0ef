"""Errors whose message is written for the user. The CLI prints them without a traceback."""


def printable(text: object, keep: str = "") -> str:
    """Escape control characters, so that text from an untrusted file cannot steer the terminal."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in str(text))


class InputError(ValueError):
    """A setting, file, player or move that cannot be used."""


class RunError(RuntimeError):
    """A failure of work that had started correctly and cannot continue."""


class UnreadableHereError(InputError):
    """A file that is not damaged, but needs a newer release or a model of the user's own."""


class WriteError(OSError):
    """A failed write, with the operating system's error number and text, and the file's name."""

    kept = ""  # a sentence that tells the user which data survived

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}. {self.kept}".rstrip(". ")
