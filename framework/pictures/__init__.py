"""Figures, for `seqlab attention`, TensorBoard and reports. Only this package imports matplotlib."""
