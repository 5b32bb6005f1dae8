"""The games that ship with the package, written to the same interface as a user's own."""

from infosurf.games.stop_go import stop_go

GAMES = {game.name: game for game in [stop_go]}
