"""Bytes, lines, tables and folders: reading what people keep, and writing files safely."""
