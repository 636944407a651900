"""Synthetic quadrupeds, with their keypoints and parts known exactly."""
