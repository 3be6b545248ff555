"""One look for every figure: a name keeps its colour throughout the study."""

import warnings
from collections.abc import Iterable
from contextlib import suppress

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib import font_manager

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, YELLOW, GREY, INK = "#56B4E9", "#CC79A7", "#F0E442", "#999999", "#333333"
INDIGO, WINE = "#332288", "#882255"  # from Paul Tol's muted set

_NAMES = {
    "majority": ("Majority", GREY),
    "logistic": ("Logistic", ORANGE),
    "cnn": ("CNN", SKY),
    "lstm": ("LSTM", GREEN),
    "cnn_lstm": ("CNN-LSTM", BLUE),
    "boosting": ("Boosting", PINK),
    "logistic_published": ("Logistic, untuned", ORANGE),
    "cnn_lstm_published": ("CNN-LSTM, fixed epochs", WINE),
    "nearest_neighbour": ("Nearest neighbour", INDIGO),
    "logistic_relative": ("Logistic (relative)", RED),
    "recent_misses": ("Recent misses", INK),
    "time_on_task": ("Time on task", GREY),
    "history": ("History", GREY),
    "time_and_history": ("Time and history", INK),
    "gaze": ("Gaze alone", ORANGE),
    "time_and_gaze": ("Time and gaze", ORANGE),
    "time_history_and_gaze": ("Time, history and gaze", INDIGO),
    "chance": ("Chance", GREY),
    "usual_answer": ("Usual answer", INK),
    "oracle": ("Knows the state", INK),
    "hmm": ("HMM", ORANGE),
    "hsmm": ("HSMM", BLUE),
    "no_states": ("No hidden states", GREY),
    "second_order": ("The last two areas", INK),
    "hmm_boosted": ("HMM, boosted", RED),
    "hsmm_boosted": ("HSMM, boosted", INDIGO),
    "shifted": ("Chance", GREY),
    "without other": ("Real, without “other”", BLUE),
    "no memory": ("Control without memory", GREY),
    "AP": ("AP", INDIGO),
    "SAP": ("SAP", RED),
    "shuffled": ("Shuffled", RED),
    "blocked": ("Blocked in time", PINK),
    "by_person": ("People held out", INDIGO),
    "high": ("High", GREEN),
    "moderate": ("Moderate", YELLOW),
    "low": ("Low", RED),
    "alert": ("Alert", GREEN),
    "lapsed": ("Lapsed", RED),
    "A": ("A Configuration", PINK),
    "B": ("B Airspeed", ORANGE),
    "C": ("C Altimeter", GREEN),
    "D": ("D Attitude", BLUE),
    "E": ("E Heading", SKY),
    "F": ("F Vertical speed", RED),
    "outside": ("Outside", GREY),
    "fixation": ("Fixation", BLUE),
    "saccade": ("Saccade", ORANGE),
    "blink": ("Blink", PINK),
    "pso": ("PSO", RED),
    "pursuit": ("Pursuit", GREEN),
    "pupil": ("Pupil", GREEN),
}
LABELS = {name: label for name, (label, _) in _NAMES.items()}
LABELS |= {
    "accuracy": "Balanced accuracy",
    "auc": "AUC, pooled",
    "auc_within_person": "AUC within a person",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "f1": "F1",
    "kappa": "Cohen's kappa",
    "onset": "Onset",
    "touches": "Touches",
    "anywhere": "Anywhere",
    "plain": "Area alone (equation 4)",
    "plain_per_leg": "Area, a table for each leg",
    "areas": "Free tables",
    "pooled": "Pooled",
    "pooled_rules": "Pooled, with the rules",
    "gaussian": "Joint Gaussian",
    "real": "Real scans",
    "flights": "Flights",
    "lift_two_areas": "Alternating between two areas",
    "lift_three_areas": "Three or more areas",
}
# For numbered states, which must not pass for high, moderate or low.
UNNAMED = (
    BLUE,
    PINK,
    SKY,
    INDIGO,
    GREY,
    WINE,
    INK,
    "#AA4499",
    "#BBCCEE",
    "#DDDDDD",
    "#EEBBDD",
    "#666633",
)
COLOURS = {name: colour for name, (_, colour) in _NAMES.items()}


def label_of(name: object) -> str:
    """The study's label for a name. A name of your own is its own label."""
    return LABELS.get(str(name), str(name))


def colour_of(name: object) -> str:
    """The study's colour for a name, or ink for one of your own."""
    return COLOURS.get(str(name), INK)


def use_theme() -> None:
    """Set Matplotlib's defaults to the study's."""
    sns.set_theme(
        style="ticks",
        palette=[BLUE, ORANGE, GREEN, RED, SKY, PINK, INDIGO, GREY],
        font="DejaVu Sans",
        font_scale=0.85,
        rc={
            "figure.figsize": (8, 3.4),
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlelocation": "left",
            "legend.framealpha": 1,  # in a box, so that no key can be taken for data
            "savefig.dpi": 110,
            # A dollar sign in somebody's label is a dollar sign.
            "text.parse_math": False,
            "axes.formatter.use_mathtext": False,
        },
    )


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
