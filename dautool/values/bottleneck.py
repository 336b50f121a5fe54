"""Values under `accumulate min`. They only compare weights, so they are computed on ranks, without error."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph, csr_array

from dautool.arrays import Ints
from dautool.graph.choices import ChoiceGraph
from dautool.graph.groups import group_max, group_min, starts
from dautool.values.problem import GAME, HIGH, LOW, Aim
from dautool.values.pruning import Pruning


def bottleneck_values(graph: ChoiceGraph, rank: Ints, aim: Aim) -> Ints:
    """(choices,): the rank of each one's value, given the rank of each edge's weight."""
    if aim == LOW:
        value = _least_reachable(graph, rank)
    elif aim == HIGH:
        value = safest(ChoiceGraph(graph.out_start, np.arange(graph.edges + 1), graph.target), rank)
    elif aim == GAME:
        value = safest(graph, rank)
    else:
        raise ValueError("expected values need a discount")
    return (group_max if aim == HIGH else group_min)(np.minimum(rank, value[graph.target]), graph.edge_start)


def _least_reachable(graph: ChoiceGraph, rank: Ints) -> Ints:
    """(states,): as shortest paths backwards over free edges, from a root that charges each state's least rank."""
    size = graph.states
    start, sources = starts(np.bincount(graph.target, minlength=size)), graph.source[np.argsort(graph.target)]
    length = np.concatenate([np.zeros(graph.edges), group_min(rank, graph.out_start)])
    heads = np.concatenate([sources, np.arange(size)], dtype=np.int32)
    matrix = csr_array((length, heads, np.append(start, len(heads)).astype(np.int32)), shape=(size + 1, size + 1))
    return csgraph.dijkstra(matrix, indices=size)[:-1].astype(np.intp)


def safest(graph: ChoiceGraph, rank: Ints) -> Ints:
    """(states,): the greatest rank that the agent can stay at or above for ever, whatever the outcomes.

    Choices are deleted in ascending order of their least rank. A state is worth the rank at which it loses its last
    choice, and every choice that may lead to it goes at that same rank.
    """
    cap = group_min(rank, graph.edge_start)
    order = np.argsort(cap)
    pruning = Pruning(graph)
    pruning.delete_in_turn(zip(zip(order.data), cap[order].data, strict=True))
    return pruning.lost_at
