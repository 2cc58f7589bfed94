"""The precision `int8-static`: SigLIP with 8-bit weights and activations, whose ranges were calibrated."""
