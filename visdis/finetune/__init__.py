"""The paper's two networks, trained end to end."""
