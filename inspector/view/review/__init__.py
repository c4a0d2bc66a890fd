"""Reviews of many sources: what to review, its problems and conclusion, its list, its summary and a random draw."""
