"""Making captions wrong on purpose, to measure what finds them and what resists them."""
