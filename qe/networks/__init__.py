"""Plain torch modules, with their tokenising and batching. They know nothing of training."""
