"""What training for longer changes, read off the learning curves."""

import pandas as pd


def longer_training(curves: pd.DataFrame, epochs: int) -> pd.DataFrame:
    """For each network and protocol, how the `curves` of `cross_validate` go on after `epochs`.

    `value` is the mean gain in accuracy of the folds. Under `shuffled` it is that of the last
    epoch, on even classes of the test fold. The others keep their best epoch, so there it is that
    of the best, on the data set aside for stopping.
    """
    gains = {}
    folds = curves.dropna(subset="epoch").groupby(["model", "protocol", "fold"], sort=False)
    for (model, protocol, fold), curve in folds:
        accuracy = curve.set_index("epoch")["val_accuracy"]
        kept = accuracy if protocol == "shuffled" else accuracy.cummax()
        gains[model, protocol, fold] = kept.iloc[-1] - kept[kept.index <= epochs].iloc[-1]
    by_fold = pd.Series(gains).rename_axis(["model", "protocol", "fold"])
    return by_fold.groupby(["model", "protocol"], sort=False).mean().to_frame("value")
