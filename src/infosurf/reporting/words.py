"""Code names as words for people to read."""

_COLUMNS = {
    "aic": "AIC",
    "bic": "BIC",
    "sd": "deviation",
    "prior_sd": "prior deviation",
    "rms_error": "root-mean-square error",
    "log_likelihood": "log evidence",
    "log_likelihood_error": "its numerical error",
    "max_log_likelihood": "greatest log-likelihood",
    "worst_model_chance": "chance for the worst model",
}


def in_words(name: str) -> str:
    return name.replace("_", " ")


def sentence(text: str) -> str:
    """
    >>> sentence("tremble ε"), sentence("α")
    ('Tremble ε', 'α')
    """
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def column_title(name: str) -> str:
    return _COLUMNS.get(name, in_words(name))
