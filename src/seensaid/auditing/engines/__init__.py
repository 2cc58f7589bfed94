"""Who runs the auditor on which part of a dataset."""
