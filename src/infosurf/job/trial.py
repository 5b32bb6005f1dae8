"""A short trial of every model, so that a faulty one fails before a long run does."""

from collections.abc import Sequence

from infosurf.study.table import Table

_ROUNDS = 4
_MEMORIES = 12


def try_models(tables: Sequence[Table]) -> None:
    """Ask each model for its choices in the first rounds, with a spread of the memories possible there."""
    game, design = tables[0].game, tables[0].design
    game.chances(design)
    game.matches(design)
    game.partners(design)
    for table in tables:
        for role, situations in enumerate(game.outcomes.situations):
            memories = [table.start]
            for round_ in range(min(int(design["rounds"]), _ROUNDS)):
                if round_:
                    outcomes = range(len(game.outcomes))
                    reached = list({table.after(role, m, o): None for m in memories for o in outcomes})
                    memories = reached[:: 1 + len(reached) // _MEMORIES]
                for memory in memories:
                    for situation in range(len(situations)):
                        table.rows(round_, role, memory, situation)
