"""A daily forecast of a European zone's electricity mix."""

__version__ = "0.1.0"
