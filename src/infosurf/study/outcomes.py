"""The ways in which one match can go: all of them, those that agree with a record, or a spread."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.study.axes import Ints
from infosurf.study.numbering import combinations
from infosurf.study.rules import Rules
from infosurf.study.turns import Turn

_FEW, _SAMPLE = 4096, 600


class TooManyOutcomes(Exception):
    """`record` is the place of a record that leaves too much open."""

    def __init__(self, record: int) -> None:
        self.record = record


class Completions(NamedTuple):
    """`choices` has shape (moves, outcomes), in the order of the records that `record` gives.

    For a record that no outcome agrees with, `refused` holds the move that failed and its question.
    """

    choices: Ints
    record: Ints
    refused: dict[int, tuple[int, int]]


class Spread(NamedTuple):
    """Outcomes, of shape (moves, outcomes), on which to try a game and its models."""

    choices: Ints
    is_whole: bool


def complete(rules: Rules, records: Sequence[Sequence[Hashable]], most: int) -> Completions:
    """The outcomes that agree with each record: an action, or None for unknown, for every move.

    Outcomes are ordered by their first move, then their second, and so on.
    """
    choices, record = np.zeros((rules.turns.moves, len(records)), np.int64), np.arange(len(records))
    refused = {}
    for turn in rules.turns.all:
        # These are questions, until they are answered.
        choices[turn.moves] = rules.ask(turn, choices) if len(record) else 0
        for move in range(turn.moves.start, turn.moves.stop):
            questions = choices[move]
            start, count = _agreeing(rules, questions, [own[move] for own in records], record)
            sizes = np.bincount(record, count, len(records))
            if sizes.max() > most:
                raise TooManyOutcomes(int(sizes.argmax()))
            for at in np.flatnonzero(sizes[record] == 0).tolist():
                refused[int(record[at])] = move, int(questions[at])
            choices[move] = rules.first_choices[questions] + start
            if (count != 1).any():
                choices, record = choices.repeat(count, axis=1), record.repeat(count)
                choices[move] += np.arange(len(record)) - np.repeat(count.cumsum() - count, count)
    return Completions(choices, record, refused)


def _agreeing(rules: Rules, questions: Ints, recorded: list[Hashable], record: Ints) -> tuple[Ints, Ints]:
    """The first of each question's actions that agrees with its record, and how many do."""
    numbers = {action: number for number, action in enumerate(dict.fromkeys([None, *recorded]))}
    if len(numbers) == 1 or not len(record):
        return np.zeros_like(questions), rules.action_counts[questions]
    columns = [questions, np.array([numbers[action] for action in recorded])[record]]
    cases, case_of = combinations(columns, [len(rules.questions.things), len(numbers)])
    found, listed = [], list(numbers)
    for question, number in cases:
        actions, action = rules.questions.things[question].actions, listed[number]
        if action is None:
            found.append((0, len(actions)))
        else:
            found.append((actions.index(action), 1) if action in actions else (0, 0))
    start, count = np.array(found).T
    return start[case_of], count[case_of]


def every_outcome(rules: Rules, most: int) -> Ints | None:
    """Shape (moves, outcomes); or None if there are more than `most`."""
    if "outcomes" not in rules.kept:
        try:
            rules.kept["outcomes"] = complete(rules, [[None] * rules.turns.moves], most).choices
        except TooManyOutcomes:
            return None
    return rules.kept["outcomes"] if rules.kept["outcomes"].shape[1] <= most else None


def spread(rules: Rules) -> Spread:
    """Every outcome of a small game, and a seeded sample of a large one's."""
    if "spread" not in rules.kept:
        every = every_outcome(rules, _FEW)
        rules.kept["spread"] = Spread(_sample(rules), False) if every is None else Spread(every, True)
    return rules.kept["spread"]


def _sample(rules: Rules) -> Ints:
    """Functions fail at ties and extremes. So in many matches most players copy one level, often an end."""
    rng, count = np.random.default_rng(0), max(32, min(_SAMPLE, 50 * _SAMPLE // rules.turns.moves))
    copying = np.resize([1, 1, 0.9, 0.5, 0], count)

    def pick(turn: Turn, questions: Ints) -> Ints:
        level = rng.uniform(-0.3, 1.3, count).clip(0, 1 - 1e-9)
        level[:2] = 0, 1 - 1e-9
        luck = np.where(rng.random(questions.shape) < copying, level, rng.random(questions.shape))
        return (luck * rules.action_counts[questions]).astype(np.int64)

    return rules.play(count, pick)
