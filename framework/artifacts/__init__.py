"""Saving, loading and importing models, and the layout of a run folder."""
