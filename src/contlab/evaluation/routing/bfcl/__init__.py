"""The Berkeley Function Calling Leaderboard's single-turn Python categories, by its own rules."""
