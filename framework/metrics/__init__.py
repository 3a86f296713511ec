"""Metrics as sums and counts, which add up exactly over batches and devices."""
