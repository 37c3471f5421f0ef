"""Where the roles run: as Ray actors, or inline in one process."""
