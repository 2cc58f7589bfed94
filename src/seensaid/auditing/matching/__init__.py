"""How a pair's margin is computed and turned into P(match)."""
