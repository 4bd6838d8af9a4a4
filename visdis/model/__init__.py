"""The method of Yao et al. (2019), as functions from arrays to arrays. docs/method.md gives the formulas.

Start at `fit` in fit.py, which runs the first three steps on a `Corpus`.

    Step         Modules
    (input)      corpus, phrases, features, weights
    Match        match, which calls junk, clusters and confirm. matches holds what it returns
    Distinguish  distinguish, with svm for the paper's version
    Select       select, with solve for the programme and search_results for each query's own pictures
    (names)      naming, which falls back on nouns
    Localise     localise
    Clean        dmil, clean
    Evaluate     evaluate

The user's wishes enter through steer (added senses), unwanted (what is ruled out) and teach (answers). The other
modules serve the audit (audit, own_features), a folder's index (text_search, subjects) or every step.

Three terms recur. A picture's *row* is its index in the corpus's arrays. A *position* is an index into `Corpus.sample`,
the results that SigLIP has embedded. In shapes, d is the width of the backbone's embeddings, and e that of SigLIP's.
"""
