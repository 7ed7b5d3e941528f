"""How a runner gets slots: from its supervisor, and for quick jobs many at once."""
