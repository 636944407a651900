"""Chapter 1: what its lessons share. Each model is written out in the notebook that teaches it."""
