"""Bipartite melody matching: aligned passages are the nodes, and their evidence weighs the edges."""
