"""Signs that a caption is boilerplate: in its form, and in its meaning."""
