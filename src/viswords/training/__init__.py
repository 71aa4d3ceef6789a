"""Fitting, in stages that can be shared between folds."""
