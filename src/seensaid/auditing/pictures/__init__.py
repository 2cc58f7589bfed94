"""What the checks on images share. For copies, binary codes propose pairs and aligned thumbnails decide."""
