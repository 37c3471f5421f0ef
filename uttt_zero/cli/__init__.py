"""The `uttt-zero` command: one small module a subcommand."""
