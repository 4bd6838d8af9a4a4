"""The page frame, controls, figures and galleries. With the pages, the only importer of Streamlit."""
