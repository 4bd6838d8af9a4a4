"""The steps after gathering, a file each. They join the arrays of `visdis.model` to pictures, names and the store."""
