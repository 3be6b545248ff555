"""Analyses of a measured study. Each raises `Skip` if the study cannot support it."""
