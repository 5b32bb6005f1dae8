"""From sessions to what they say of one model: its likelihood, posterior, estimates and check of fit."""
