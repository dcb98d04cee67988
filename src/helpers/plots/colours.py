"""The colours and colour maps of the book's figures."""

# From the Okabe-Ito colour-blind-safe palette, in the order of the line colour cycle.
COLOURS = {
    "blue": "#0072B2",
    "red": "#D55E00",
    "green": "#009E73",
    "purple": "#CC79A7",
    "orange": "#E69F00",
    "sky": "#56B4E9",
    "grey": "#666666",
}
BLUE, RED, GREEN, GREY = (COLOURS[name] for name in ("blue", "red", "green", "grey"))
IMAGE_CMAP = "gray_r"  # dark foreground on a white background
DIVERGING_CMAP = "RdBu"  # negative red, positive blue

# The two passes of backpropagation. RED has too little contrast as text on a fill.
FORWARD_COLOUR, BACKWARD_COLOUR = BLUE, "#B34700"
FILLS = {FORWARD_COLOUR: "#E3F0F8", BACKWARD_COLOUR: "#FCEBDD", "black": "#F2F2F2"}
