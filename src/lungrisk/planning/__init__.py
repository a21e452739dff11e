"""What screening strategies yield and cost in a population. The job returns plain data."""
