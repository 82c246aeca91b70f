"""The compiled rules. Kernels check no bounds: front ends validate what they pass in."""
