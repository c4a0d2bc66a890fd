"""Speed and memory as ratios, with both sides of each measured in one run. `make bench` runs them."""
