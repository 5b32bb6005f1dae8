"""The version of the product, which every stored result carries."""

__version__ = "0.2.0"
