"""Fonts for users' own names, in any script."""

import warnings
from collections.abc import Iterable
from contextlib import suppress

import matplotlib.pyplot as plt
from matplotlib import font_manager


def find_fonts(names: Iterable[object]) -> str:
    """Let figures use the installed fonts that these names need. Returns the letters lacking."""
    families = list(plt.rcParams["font.family"])
    missing = {letter for name in names for letter in str(name) if letter.isprintable()}
    usual = font_manager.findfont(font_manager.FontProperties())
    # Matplotlib's own list of fonts misses any that were installed after its first run.
    for path in [usual, *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError, NotImplementedError):  # a damaged or bitmap font
            font = font_manager.get_font(path)
            if covered := {letter for letter in missing if font.get_char_index(ord(letter))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        if not missing:
            break
    plt.rcParams["font.family"] = list(dict.fromkeys(families))
    if missing:
        warnings.filterwarnings("ignore", "Glyph .* missing")
    return "".join(sorted(missing))
