"""What the jobs return: declared metrics, rows of results, and what may be disclosed of them."""
