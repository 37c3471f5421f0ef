"""Read games and positions as people write them, and write our own files of games."""
