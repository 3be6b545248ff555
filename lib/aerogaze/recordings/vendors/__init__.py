"""A reader for each tracker's exports. They share the reading of tables in the package above."""
