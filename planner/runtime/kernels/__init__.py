"""What each operator computes, for all series and steps at once."""
