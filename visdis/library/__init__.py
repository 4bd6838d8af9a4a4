"""The index of a folder: SigLIP's embedding of each of its pictures, which is computed once."""
