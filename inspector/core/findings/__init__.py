"""What runs add up to: findings, the ledger, whether order matters, and the fate of some text."""
