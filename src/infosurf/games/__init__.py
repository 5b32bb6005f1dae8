"""The games that ship with the package, written to the same interface as a user's own."""

from infosurf.games.bandit import bandit
from infosurf.games.centipede import centipede
from infosurf.games.dilemma import dilemma
from infosurf.games.lottery import lottery
from infosurf.games.matrix import matrix
from infosurf.games.public_goods import public_goods
from infosurf.games.stop_go import stop_go

GAMES = {game.name: game for game in [stop_go, public_goods, centipede, dilemma, matrix, bandit, lottery]}
