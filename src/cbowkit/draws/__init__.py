"""Random draws that are the same on every backend."""
