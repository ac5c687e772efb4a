"""A small Museformer for melodies (Yu et al., 2022, "Museformer: Transformer with Fine- and Coarse-Grained Attention").

`tokens`, `masks` and `structure` need only numpy. `model`, `training`, `generation` and `scoring` need PyTorch,
which the `museformer` extra installs.
"""
