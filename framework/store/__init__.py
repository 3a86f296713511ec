"""What seqlab keeps on disk: run folders, saved models and their migrations."""
