"""Counting datasets: one round's outcomes multiplied out, and the last round's added up."""

import numpy as np
from numpy.typing import NDArray

from infosurf.information.kernels import kernel
from infosurf.information.kernels.keys import merge
from infosurf.study.axes import Floats, Ints


@kernel
def play_round(
    starts: Ints,
    seating: Ints,
    seats: Ints,
    weights: Floats,
    steps: Ints,
    enough: int,
    room: int,
) -> tuple[Ints, Ints, Floats]:
    """Play one round in every way, from each node of each path, and count the ways to each key.

    Path p owns the nodes starts[p]:starts[p + 1]; node i has the players' states seats[seating[i]], of
    shape (seats, groups), and `weights[i]` ways. A key is the sum over players of steps[seat, group, state,
    outcome], so a round is a product of polynomials, one a group, and equal keys merge as it grows.

    Returns where each path's keys start, the keys and their ways. It stops after the path at which
    there are `enough` keys, or before the one that needs more than `room`.
    """
    group_size, groups, _, outcomes, words = steps.shape
    keys, ways = np.empty((room, words), np.int64), np.empty(room)
    ends = np.empty(len(starts), np.int64)
    ends[0] = 0
    end = ends[0]  # A literal 0 would give `merge` a second signature.
    for path in range(len(starts) - 1):
        merged = 0
        for node in range(starts[path], starts[path + 1]):
            states = seats[seating[node]]
            begin = end
            if end >= room:
                return ends[: path + 1], keys[: ends[path]], ways[: ends[path]]
            for word in range(words):
                keys[end, word] = 0
            ways[end] = weights[node]
            end += 1
            for group in range(groups):
                size = end - begin
                if begin + size * outcomes > room:
                    return ends[: path + 1], keys[: ends[path]], ways[: ends[path]]
                for outcome in range(outcomes - 1, -1, -1):  # Outcome 0 overwrites the terms, so it is last.
                    to = begin + outcome * size
                    for word in range(words):
                        step = 0
                        for seat in range(group_size):
                            step += steps[seat, group, states[seat, group], outcome, word]
                        for term in range(size):
                            keys[to + term, word] = keys[begin + term, word] + step
                    for term in range(size):
                        ways[to + term] = ways[begin + term]
                end = merge(keys, ways, begin, begin + size * outcomes)
            if node == starts[path]:
                merged = end - ends[path]
            elif end - ends[path] > 4 * merged or 2 * end > room or node + 1 == starts[path + 1]:
                end = merge(keys, ways, ends[path], end)
                merged = end - ends[path]
        ends[path + 1] = end
        if end >= enough:
            return ends[: path + 2], keys[:end], ways[:end]
    return ends, keys[:end], ways[:end]


@kernel
def finish_paths(
    starts: Ints,
    seating: Ints,
    weights: Floats,
    endings: tuple[Ints, NDArray[np.uint32], Floats],
    bases: NDArray[np.uint32],
    offsets: NDArray[np.uint32],
    sums: Floats,
    multiplicity: Floats,
    entries: NDArray[np.uint32],
) -> int:
    """List the classes that complete each path, and return their number.

    `endings` is a sparse matrix (starts, columns, ways) from a seating to last-round classes. A path's
    line is the weighted sum of its nodes' lines. For each class this fills in its multiplicity, and
    entries[class, family] = bases[path, family] + offsets[column, family]. `sums` is scratch, all 0.
    """
    begins, columns, ways = endings
    count, found = 0, np.empty(len(sums) + 1, np.uint32)
    for path in range(len(starts) - 1):
        terms = size = 0
        for node in range(starts[path], starts[path + 1]):
            weight, line = weights[node], seating[node]
            terms += begins[line + 1] - begins[line]
            for at in range(np.uint64(begins[line]), np.uint64(begins[line + 1])):
                sums[columns[at]] += weight * ways[at]
        if len(sums) < 8 * terms:  # A sweep keeps the classes in order, so their tables are read in order.
            for column in range(np.uint64(len(sums))):
                found[np.uint64(size)] = (
                    column  # Written always and kept if it occurs: nothing to mispredict.
                )
                size += sums[column] != 0
        else:
            for node in range(starts[path], starts[path + 1]):
                for column in columns[begins[seating[node]] : begins[seating[node] + 1]]:
                    found[size] = column
                    size += sums[column] > 0
                    sums[column] = -abs(sums[column])
        for i in range(np.uint64(size)):
            multiplicity[np.uint64(count) + i] = abs(sums[found[i]])
            sums[found[i]] = 0
        for family in range(np.uint64(offsets.shape[1])):
            base = bases[path, family]
            for i in range(np.uint64(size)):
                entries[np.uint64(count) + i, family] = base + offsets[found[i], family]
        count += size
    return count


@kernel
def list_counts(
    keys: Ints, word_starts: Ints, fields: tuple[Ints, Ints, Ints, Ints], ends: Ints, lists: NDArray[np.int32]
) -> None:
    """Spell packed counts out as `lists`: a field's number goes in its bag as often as the field says.

    Word w of a key holds the fields word_starts[w]:word_starts[w + 1]. A bag is filled backwards from its
    end in the list, so that what is left at its start stays 0.
    """
    shift, mask, bag, number = fields
    free = np.empty(len(ends), np.int64)
    for key in range(len(keys)):
        for at in range(len(ends)):  # A slice's assignment would take seconds to compile.
            free[at] = ends[at]
        for word in range(keys.shape[1] - 1, -1, -1):
            left, field = keys[key, word], word_starts[word + 1]
            while left:
                field -= 1
                count = (left >> shift[field]) & mask[field]
                left -= count << shift[field]
                for _ in range(count):
                    free[bag[field]] -= 1
                    lists[key, free[bag[field]]] = number[field]
