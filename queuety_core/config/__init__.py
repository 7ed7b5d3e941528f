"""Config files, settings, and the plugin loader."""
