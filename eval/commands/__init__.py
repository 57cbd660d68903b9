"""The commands of `python -m eval`. Each prints a table, and saves it and any plot under --out."""
