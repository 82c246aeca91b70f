"""Speed and strength beside other engines. See docs/results/speed.md."""
