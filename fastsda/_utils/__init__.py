"""Small services that know nothing of text or learning: memory, atomic writes, progress and types."""
