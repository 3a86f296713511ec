"""What the served page and the reports are made of: blocks, their templates, and one stylesheet."""
