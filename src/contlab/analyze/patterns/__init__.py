"""What a run's failures have in common."""
