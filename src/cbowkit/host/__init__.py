"""The machine that the program runs on: its cores, its memory, and Arrow."""
