"""The sizes at which the study runs."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Profile:
    """The size of a run. ``PROFILES`` holds "default", "quick" and "paper".

    Parameters
    ----------
    name
        Of the profile.
    controllers
        The number of simulated controllers.
    minutes
        The length of each controller's session.
    pilots
        The number of simulated pilots.
    circuits
        The laps of the airfield in each flight.
    folds
        Of cross-validation.
    epochs
        The most that a network trains for.
    """

    name: str
    controllers: int = 20
    minutes: int = 90
    pilots: int = 15
    circuits: int = 4
    folds: int = 5
    epochs: int = 40


_DEFAULT = Profile("default")
PROFILES = {
    "default": _DEFAULT,
    "quick": Profile("quick", controllers=6, minutes=15, pilots=6, circuits=2, folds=2, epochs=3),
    "paper": replace(_DEFAULT, name="paper", epochs=100),
}
