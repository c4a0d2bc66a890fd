"""What a transform is, and every one that ships with the inspector."""
