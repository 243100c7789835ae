"""A daily forecast of a European zone's electricity mix."""
