"""Which features help: the analysis of Wang et al. (2021), sections 4.2 and 4.3."""
