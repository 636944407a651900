"""Chapter 5: Compositional Nets, which classify objects that are partly hidden."""

from gancond.compositional.classifier import CompositionalClassifier, Prediction

__all__ = ["CompositionalClassifier", "Prediction"]
