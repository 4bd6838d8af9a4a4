"""What serves the steps: searching, loading, features and stored results."""
