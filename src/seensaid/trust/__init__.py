"""How far to trust a pair and its words. Arrays in, arrays out."""
