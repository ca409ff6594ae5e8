"""The change point detector. `detector` runs its stages, and docs/detection.md explains them."""
