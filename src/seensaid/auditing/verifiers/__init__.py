"""A verifier is the second model of `--thorough`: choosing it, asking it, and weighing its answers."""
