"""Fits the package's networks, weights and chance curve to a labelled folder. `melstream fit` runs `fit_all`."""
