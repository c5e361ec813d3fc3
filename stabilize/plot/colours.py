"""Colours that stay apart for colour-blind readers. Each cluster keeps one in every figure."""

import numpy as np
import seaborn as sns
from matplotlib.colors import to_rgb

INK = "#1f2328"
NOISE_GREY = "#b4b4b4"
HIGHLIGHT = "#fdf0cf"
# Seaborn's colour-blind palette without its grey, which is kept for noise; most distinct first.
_HUES = np.array(sns.color_palette("colorblind"))[[0, 1, 2, 4, 9, 3, 8, 5, 6]]
BLUE, ORANGE, GREEN = (tuple(hue) for hue in _HUES[:3])
SHARES = sns.color_palette("blend:#ffffff,#9ecae1,#2b7bba,#08306b", as_cmap=True).with_extremes(
    bad=NOISE_GREY
)
# Dark is low, so that what is unstable stands out.
STABILITY = sns.color_palette("viridis", as_cmap=True)


def cluster_colours(n_clusters: int) -> np.ndarray:
    """RGB for each cluster's code, then grey, so that the code -1 finds the colour of noise.

    Hues come round again darker and lighter. Figures name clusters too, since nobody can tell
    forty colours apart.
    """
    rounds, hues = np.divmod(np.arange(n_clusters), len(_HUES))
    shift = np.array([0, -0.4, 0.4, -0.62, -0.2])[rounds % 5, None]
    colours = _HUES[hues] * (1 - np.abs(shift)) + np.maximum(shift, 0)
    return np.vstack([colours, to_rgb(NOISE_GREY)])


def text_colour_on(colour: object) -> str:
    """White on a dark colour, and ink on a light one."""
    red, green, blue = np.asarray(colour)[:3]
    return "white" if 0.299 * red + 0.587 * green + 0.114 * blue < 0.5 else INK
