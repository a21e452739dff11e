"""A reader for each source. Each gives `CodedRecords`, and knows nothing of the rules."""
