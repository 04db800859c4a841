"""Keeps AI agents from freezing themselves."""

__version__ = "0.1.1"
