"""Frames, and CSV, TSV, JSON Lines and Parquet files, as columns and as event logs."""
