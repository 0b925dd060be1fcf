"""Text for people, made from documents alone."""
