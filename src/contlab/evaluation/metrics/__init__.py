"""Further figures on each reply, beside its verdict."""
