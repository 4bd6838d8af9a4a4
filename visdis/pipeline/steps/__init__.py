"""The seven steps, each in a file of its name, and their parts. They join `visdis.model` to the pictures."""
