"""A sparse, undirected graph, and what the search for families asks of it. Labels number each node's group from 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel

Labels = NDArray[Any]

_PROPAGATION_PASSES = 10


@dataclass(frozen=True, slots=True)
class Graph:
    """Each edge is listed once. A loop counts twice in its node's degree."""

    nodes: int
    first: Labels
    second: Labels
    weights: NDArray[np.float64]

    def keeping(self, edges: NDArray[np.bool_]) -> "Graph":
        return Graph(self.nodes, self.first[edges], self.second[edges], self.weights[edges])

    def inside(self, groups: Labels) -> "Graph":
        """Without the edges between groups."""
        return self.keeping(groups[self.first] == groups[self.second])

    def contracted(self, groups: Labels) -> "Graph":
        """One node for each group. The edges within a group become its loop."""
        ends = np.sort([groups[self.first], groups[self.second]], axis=0)
        pairs, edges = np.unique(ends[0] * self.nodes + ends[1], return_inverse=True)
        weights = np.bincount(edges, self.weights).astype(np.float64)
        return Graph(int(groups.max()) + 1, pairs // self.nodes, pairs % self.nodes, weights)

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        upper = csr_array((self.weights, (self.first, self.second)), (self.nodes, self.nodes))
        return upper + upper.T

    def components(self) -> Labels:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.matrix(), directed=False)[1].astype(np.int64)

    def twins(self) -> Labels:
        """Groups of nodes that are linked to each other and to just the same other nodes. The graph has no loops."""
        marks = np.random.default_rng(0).integers(2**64, size=self.nodes, dtype=np.uint64)
        sums = marks.copy()
        np.add.at(sums, self.first, marks[self.second])
        np.add.at(sums, self.second, marks[self.first])
        return np.unique(sums, return_inverse=True)[1]

    def neighbourhoods(self) -> Labels:
        """Label propagation: each node in turn takes the label that weighs most among its neighbours."""
        matrix, order = self.matrix(), np.random.default_rng(0).permutation(self.nodes)
        return _propagate(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, order)

    def bridges(self, groups: Labels) -> "Graph":
        """A graph of the groups, weighted by the fewest nodes whose removal would cut the edges between two.

        By König's theorem that number is the size of the largest matching among those edges.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import maximum_bipartite_matching

        crossing = self.keeping(groups[self.first] != groups[self.second])
        if not len(crossing.weights):
            return crossing.contracted(groups)
        ends = np.array([crossing.first, crossing.second])
        low, high = np.where(groups[crossing.first] < groups[crossing.second], ends, ends[::-1])
        # A node appears once for each group that it is linked to, so that one matching serves every pair of groups.
        _, rows = np.unique(low * self.nodes + groups[high], return_inverse=True)
        _, columns = np.unique(high * self.nodes + groups[low], return_inverse=True)
        links = csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))))
        matched = maximum_bipartite_matching(links, "column")[rows] == columns
        return Graph(self.nodes, low, high, np.ones(len(low))).keeping(matched).contracted(groups)


@kernel
def _propagate(bounds: Labels, neighbours: Labels, weights: NDArray[np.float64], order: Labels) -> Labels:
    labels, votes = np.arange(len(order)), np.zeros(len(order))
    for _ in range(_PROPAGATION_PASSES):
        for node in order:
            for edge in range(bounds[node], bounds[node + 1]):
                votes[labels[neighbours[edge]]] += weights[edge]
            for edge in range(bounds[node], bounds[node + 1]):
                if votes[labels[neighbours[edge]]] > votes[labels[node]]:
                    labels[node] = labels[neighbours[edge]]
            for edge in range(bounds[node], bounds[node + 1]):
                votes[labels[neighbours[edge]]] = 0.0
    return labels
