"""One person: their eligibility and risks, and what would change them."""
