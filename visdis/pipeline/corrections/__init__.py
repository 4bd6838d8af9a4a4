"""What the user changes by hand: asking for it, storing it, and replaying it."""
