"""The web page, the HTML report and the audience vote."""
