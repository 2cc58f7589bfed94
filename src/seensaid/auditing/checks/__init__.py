"""One check a file. Each subclass of `Check` that is defined here runs in every audit that it applies to."""
