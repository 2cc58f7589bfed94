"""The 8-bit engine: transformers built as OpenVINO graphs whose linear layers multiply integers."""
