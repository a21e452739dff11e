"""Each function that docs/generate.py calls gives the paragraphs of one reference page."""
