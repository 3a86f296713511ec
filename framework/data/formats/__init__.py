"""What the cells of a table can hold: labels, tags, entities and series."""
