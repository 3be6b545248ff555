"""Saved models, applied to new recordings or to gaze as it arrives."""
