"""From a corpus to a `Model`."""
