"""How single words are scored against their image."""
