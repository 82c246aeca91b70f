"""The table in a browser: a small JSON server, and the page under static/."""
