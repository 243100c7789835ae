"""What is known about a zone: merging revisions, checking quality, and the as-of view."""
