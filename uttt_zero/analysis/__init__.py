"""What a net and its search make of a position, or of a whole game."""
