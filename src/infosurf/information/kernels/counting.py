"""Counting datasets: one round's outcomes multiplied out, and the last round's added up."""

import numpy as np
from numpy.typing import NDArray

from infosurf.information.kernels import kernel
from infosurf.information.kernels.keys import Numbers, merge
from infosurf.study.axes import Floats, Ints


@kernel
def play_round(
    starts: Ints,
    seating: Ints,
    seats: Ints,
    weights: Floats,
    steps: Ints,
    enough: int,
    keys: Ints,
    ways: Floats,
) -> Ints:
    """Play one round in every way, from each node of each path, and count the ways to each key.

    Path p owns the nodes starts[p]:starts[p + 1]; node i has the players' states seats[seating[i]], of
    shape (seats, groups), and `weights[i]` ways. A key is the sum over players of steps[seat, group, state,
    outcome], so a round is a product of polynomials, one a group, and equal keys merge as it grows.

    It fills `keys` and `ways`, and returns where each path's start. It stops after the path at which
    there are `enough`, or before the one that they have no room for.
    """
    group_size, groups, _, outcomes, words = steps.shape
    room, ends = len(ways), np.empty(len(starts), np.int64)
    all_bits = np.empty(words, np.int64)
    for word in range(words):
        all_bits[word] = -1
    ends[0] = 0
    end = ends[0]  # A literal 0 would give `merge` a second signature.
    for path in range(len(starts) - 1):
        merged = 0
        for node in range(starts[path], starts[path + 1]):
            seated, begin = seating[node], end
            if end >= room:
                return ends[: path + 1]
            for word in range(words):
                keys[end, word] = 0
            ways[end] = weights[node]
            end += 1
            for group in range(groups):
                size = end - begin
                if begin + size * outcomes > room:
                    return ends[: path + 1]
                for outcome in range(outcomes - 1, -1, -1):  # Outcome 0 overwrites the terms, so it is last.
                    to = begin + outcome * size
                    for word in range(words):
                        step = 0
                        for seat in range(group_size):
                            step += steps[seat, group, seats[seated, seat, group], outcome, word]
                        for term in range(size):
                            keys[to + term, word] = keys[begin + term, word] + step
                    for term in range(size):
                        ways[to + term] = ways[begin + term]
                end = merge(keys, ways, begin, begin + size * outcomes, all_bits)
            if node == starts[path]:
                merged = end - ends[path]
            elif end - ends[path] > 4 * merged or 2 * end > room or node + 1 == starts[path + 1]:
                end = merge(keys, ways, ends[path], end, all_bits)
                merged = end - ends[path]
        ends[path + 1] = end
        if end >= enough:
            return ends[: path + 2]
    return ends


@kernel
def finish_paths(
    starts: Ints,
    seating: Ints,
    weights: Floats,
    endings: tuple[Ints, Numbers, Floats],
    bases: Numbers,
    offsets: Numbers,
    scratch: tuple[Floats, Numbers],
    multiplicity: Floats,
    entries: Numbers,
) -> int:
    """List the classes that complete each path, and return their number.

    `endings` is a sparse matrix (starts, columns, ways) from a seating to last-round classes. A path's
    line is the weighted sum of its nodes' lines. For each class this fills in its multiplicity, and
    entries[class, family] = bases[path, family] + offsets[family, column].
    `scratch` is a 0 for each column, and room for one more than all columns.
    """
    begins, columns, ways = endings
    count, (sums, found) = 0, scratch
    for path in range(len(starts) - 1):
        terms = size = 0
        for node in range(starts[path], starts[path + 1]):
            weight, line = weights[node], seating[node]
            terms += begins[line + 1] - begins[line]
            for at in range(np.uint64(begins[line]), np.uint64(begins[line + 1])):
                sums[columns[at]] += weight * ways[at]
        if len(sums) < 8 * terms:  # A sweep keeps the classes in order, so their tables are read in order.
            for column in range(np.uint64(len(sums))):
                # It is always written, and kept if it occurs. So there is nothing to mispredict.
                found[np.uint64(size)] = column
                size += sums[column] != 0
        else:
            for node in range(starts[path], starts[path + 1]):
                for at in range(np.uint64(begins[seating[node]]), np.uint64(begins[seating[node] + 1])):
                    column = columns[at]
                    found[size] = column
                    size += sums[column] > 0
                    sums[column] = -abs(sums[column])
        for i in range(np.uint64(size)):
            multiplicity[np.uint64(count) + i] = abs(sums[found[i]])
            sums[found[i]] = 0
        for family in range(np.uint64(len(offsets))):
            base = bases[path, family]
            for i in range(np.uint64(size)):
                entries[np.uint64(count) + i, family] = base + offsets[family, found[i]]
        count += size
    return count


@kernel
def copy_endings(
    starts: Ints,
    seating: Ints,
    weights: Floats,
    endings: tuple[Ints, Floats],
    bases: Numbers,
    offsets: Numbers,
    multiplicity: Floats,
    entries: Numbers,
) -> int:
    """`finish_paths`, where each ending has a column of its own, so that there is nothing to add up."""
    (begins, ways), count = endings, np.uint64(0)
    for path in range(len(starts) - 1):
        for node in range(starts[path], starts[path + 1]):
            begin, weight = np.uint64(begins[seating[node]]), weights[node]
            size = np.uint64(begins[seating[node] + 1]) - begin
            for i in range(size):
                multiplicity[count + i] = weight * ways[begin + i]
            for family in range(np.uint64(len(offsets))):
                base = bases[path, family]
                for i in range(size):
                    entries[count + i, family] = base + offsets[family, begin + i]
            count += size
    return int(count)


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
