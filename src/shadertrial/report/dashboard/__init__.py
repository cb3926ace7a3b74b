"""A static site of the whole store. `static/` is the site itself; the modules here write the data that it shows."""
