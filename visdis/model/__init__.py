"""The paper, a file a step. Arrays in, arrays out."""
