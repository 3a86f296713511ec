"""Users' files as bytes and as text, whatever their compression and encoding."""
