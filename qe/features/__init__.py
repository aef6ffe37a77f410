"""The uncertainty features of Wang et al. (2021), a file for each family."""
