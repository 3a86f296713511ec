"""Looking inside a torch model: what decided a prediction, its gates, and how far its gradient reaches."""
