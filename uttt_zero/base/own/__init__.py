"""Load, send, hash and blame the code that a user has written."""
