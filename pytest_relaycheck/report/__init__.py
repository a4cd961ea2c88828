"""Reports: their format, their wording, and how they look in each medium."""
