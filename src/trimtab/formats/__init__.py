"""Files as people keep them: encodings, JSON, YAML, and strict reading of configuration."""
