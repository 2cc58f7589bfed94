"""The audit: checks that are fitted on a sample, then score any number of pairs."""
