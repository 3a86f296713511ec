"""A model behind HTTP. It needs no torch if the model is an export."""
