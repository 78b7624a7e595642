"""Ways to run the step over a corpus."""
