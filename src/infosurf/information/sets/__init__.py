"""The information of a study of several designs, which share their parameters."""
