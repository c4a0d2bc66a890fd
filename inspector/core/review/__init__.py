"""Spot checks over many sources: scans, audits and a reviewer's marks."""
