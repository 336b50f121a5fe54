"""Reachability, distances and components of a plain directed graph, through scipy.sparse.csgraph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_array

from dautool.arrays import Floats, Ints, Mask
from dautool.graph.groups import marked


@dataclass(frozen=True, eq=False)
class Digraph:
    """Nodes `0..size-1`, and an edge from `source[i]` to `target[i]`. Edges may repeat, and come in any order."""

    size: int
    source: Ints
    target: Ints

    def reversed(self) -> Digraph:
        return Digraph(self.size, self.target, self.source)

    def where(self, edges: Mask) -> Digraph:
        return Digraph(self.size, self.source[edges], self.target[edges])

    def reachable(self, seeds: Mask) -> Mask:
        """The nodes that some path from a seed reaches, the seeds included."""
        if seeds.all() or not seeds.any():
            return seeds.copy()
        order = csgraph.breadth_first_order(self._rooted(seeds), self.size, return_predecessors=False)
        return marked(order[1:].astype(np.intp), self.size)

    def search(self, seeds: Mask) -> tuple[Ints, Ints]:
        """The reachable nodes, nearest first, and each one's parent on a shortest path; `size` for a seed."""
        order, parent = csgraph.breadth_first_order(self._rooted(seeds), self.size)
        return order[1:].astype(np.intp), parent[:-1].astype(np.intp)

    def distances(self, seeds: Mask) -> Floats:
        """The fewest edges from a seed to each node, or infinity."""
        order, parent = self.search(seeds)
        up, hops = np.full(self.size + 1, self.size), np.zeros(self.size + 1)
        up[order], hops[order] = parent[order], 1
        while len(order) and up[order[-1]] != self.size:  # pointer doubling, until the deepest node sees the root
            hops, up = hops + hops[up], up[up]
        distance = np.full(self.size, np.inf)
        distance[order] = hops[order] - 1
        return distance

    def components(self) -> Ints:
        """The strongly connected component of each node."""
        matrix = self._matrix(self.source, self.target, self.size)
        return csgraph.connected_components(matrix, connection="strong")[1].astype(np.intp)

    def _rooted(self, seeds: Mask) -> csr_array:
        """The adjacency matrix, with one more node that has an edge to each seed."""
        roots = np.flatnonzero(seeds)
        source = np.concatenate([self.source, np.full(len(roots), self.size)], dtype=np.int32)
        return self._matrix(source, np.concatenate([self.target, roots], dtype=np.int32), self.size + 1)

    @staticmethod
    def _matrix(source: Ints, target: Ints, size: int) -> csr_array:
        # This constructor merges repeated edges, which scipy's search for strong components relies on.
        ends = source.astype(np.int32, copy=False), target.astype(np.int32, copy=False)
        return csr_array((np.ones(len(source)), ends), shape=(size, size))
