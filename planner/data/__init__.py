"""What a run reads from files, and what it prints."""
