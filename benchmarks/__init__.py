"""Speed and strength beside other engines. See docs/performance.md."""
