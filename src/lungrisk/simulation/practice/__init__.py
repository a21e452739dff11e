"""A made-up general practice: people whose lives are known, and the imperfect coded records of those lives."""
