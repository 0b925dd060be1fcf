"""Generated data, real engines, the comparison of answers, and calibration."""
