"""The published methods that melstream builds on, one to a module. docs/methods.md compares them with the papers.

The monitor and `scan` run `bmm_det`, `elbow`, `hook`, `kmeans`, `song_clusters` and `spectral`.
Only `melstream evaluate` and `melstream museformer` run `dtw_clusters`, `fuzzy`, `museformer` and `validity`.
"""
