"""The `uttt-zero` command, with one small module for each subcommand."""
