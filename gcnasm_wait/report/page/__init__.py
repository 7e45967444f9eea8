"""The data, markup, style and scripts that `report.html` puts into one page."""
