"""The places and colours of the pips on a tile, which the pictures and the web page share."""

# For each number, its pips' places in a grid of three by three, counted in reading order.
_SPOTS = ("", "4", "26", "246", "0268", "02468", "023568", "0234568", "01235678", "012345678")

PIP_SPOTS = tuple(
    tuple(((int(spot) % 3 - 1) * 0.26, (int(spot) // 3 - 1) * 0.26) for spot in spots)
    for spots in _SPOTS
)
"""For each number, its pips' centres on an upright tile, in cells from the middle of the half."""
PIP_RADIUS = 0.1
PIP_COLOURS = (
    *("#000000", "#1d7fa8", "#2c7d32", "#c62f2f", "#7a4a21"),
    *("#23409a", "#22252b", "#8a35a3", "#0b6f6a", "#c45a00"),
)
"""A colour for each number. Colours make matching halves easy to find when tiles are small."""
