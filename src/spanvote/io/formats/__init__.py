"""One module or package for each format, and the parts that they share."""
