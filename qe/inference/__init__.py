"""Model folders, and scoring with them."""
