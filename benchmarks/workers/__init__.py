"""Programs that each run one system in a process of its own, and measure a turn whenever they are told to."""
