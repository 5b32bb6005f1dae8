"""`python -m infosurf`."""

from infosurf.cli import main

main()
