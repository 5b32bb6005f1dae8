"""Reading what labs save into sessions of matches."""
