"""Turns a keyword and a source into a corpus: pictures, embeddings, captions and candidate queries.

Searching, downloading and embedding are slow, so all of them go through the store. Start at `gather.gather`.
"""
