"""The page on which people review findings: as one file to share, and served over all findings."""
