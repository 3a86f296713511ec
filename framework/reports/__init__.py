"""Judging finished runs: scores, comparisons, verdicts and pages."""
