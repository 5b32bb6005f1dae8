"""Jobs: a game, models, priors, designs and settings, checked before any work starts."""
