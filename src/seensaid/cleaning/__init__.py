"""What `clean` does with findings: which pairs it drops, and how it edits captions."""
