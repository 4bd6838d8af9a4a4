"""The pipeline's steps: each joins a part of the method to the sources and the store."""
