"""One module for each analysis. It declares its tables, and fills them from a `Comparison`."""
