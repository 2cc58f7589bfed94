"""One module per format. `registry` decides which of them reads what the user gave."""
