"""A trace as rows of styled, printable segments, and the state and commands that all front ends share."""
