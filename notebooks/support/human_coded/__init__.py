"""The event detector, the HSMM and the HMM, against people who coded real gaze."""
