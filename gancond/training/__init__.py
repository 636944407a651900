"""The one training loop. It knows nothing about GANs: a task declares phases, and ``fit`` runs them."""

from gancond.training.device import pick_device
from gancond.training.loop import fit
from gancond.training.minimise import Minimise
from gancond.training.task import Batch, Phase, Task

__all__ = ["Batch", "Minimise", "Phase", "Task", "fit", "pick_device"]
