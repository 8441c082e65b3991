"""One training run of any algorithm: a job in, a curve and a policy out."""
