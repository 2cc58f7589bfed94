"""What every layer shares: errors, safe writing and progress."""
