"""From coded health records to one row for each person: sources give events, which become facts, and then people."""
