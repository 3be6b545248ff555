"""From a study file to `Measured`. `measuring.measure` runs the steps in order."""
