"""The dashboard's own routes, one part of the site to a file."""
