"""The report, on which people review findings."""
