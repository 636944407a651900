"""The adversarial training of a :class:`~gancond.nets.diffusion.DiffusionGenerator`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from gancond.adversarial import generator_loss
from gancond.data.patches import Patches
from gancond.data.warps import half_turns
from gancond.nets.blocks import blur, pool
from gancond.nets.diffusion import DiffusionGenerator
from gancond.reconstruction.matching import ConnectivityMatching, PatternMatching
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.tasks import ReconstructionTask, Validation
from gancond.reconstruction.traits import scarcity
from gancond.reconstruction.values import Values
from gancond.training import Batch

# The weights of keeping to the sketch, and of restoring a real image from its own: for a large image, and for a
# small one, whose sketches deserve less trust.
WEIGHTS = {"keeping": (0.7, 0.07), "restoring": (0.45, 0.09)}


class OutlineTask(ReconstructionTask):
    """Algorithm 3 on the frozen denoiser's own sketches.

    Two more terms keep the bodies where they are, and two match the image's patterns and connectivity.
    """

    generator: DiffusionGenerator

    def __init__(
        self,
        generator: DiffusionGenerator,
        discriminator: nn.Module,
        patches: Patches,
        values: Values,
        settings: Settings,
        validation: Validation | None,
        turnable: bool,
    ) -> None:
        super().__init__(generator, discriminator, patches, values, settings, validation)
        self.turnable = turnable
        self.patterns = PatternMatching(values.channels, patches.shape)
        self.connectivity = ConnectivityMatching(values.channels)
        # G is held less firmly to a sketch that leaves much detail out.
        sketches = pool(patches(256, torch.Generator(patches.image.device).manual_seed(0)), generator.stride)
        lost_detail = max(0.04, 1 - sketches.square().sum(1).mean().item())
        self.weights = {
            term: float(np.interp(scarcity(patches.image), (0, 1), ends)) / lost_detail
            for term, ends in WEIGHTS.items()
        }

    def batch(self, rng: torch.Generator) -> Batch:
        batch = super().batch(rng)
        if self.turnable:
            batch["real"] = batch["x"] = half_turns(batch["x"], rng)
        blocks = (len(batch["x"]), self.values.channels, *batch["z"].shape[2:])
        noise, blots = torch.randn(2, *blocks, generator=rng, device=rng.device)
        amount = 0.4 * torch.rand(blocks[0], *[1] * (len(blocks) - 1), generator=rng, device=rng.device)
        return batch | {"noise": noise, "blots": amount * blur(blots, 0.6)}

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        generator, x, fold = self.generator, batch["x"], self.generator.stride
        mean, drawn = generator.denoiser.sketch_patches(x, batch["mask"], batch["noise"], self.settings.density)
        real = pool(blur(x, fold / 4), fold) + batch["blots"]
        z = torch.cat([torch.cat([sketch, batch["z"]], 1) for sketch in (drawn, real)])
        output, restored = generator.decode(generator.encode(x, batch["mask"]), z).chunk(2)
        fake = self.values.image(output)
        batch["fake"] = fake.detach()
        batch["estimate"] = interpolate(mean, scale_factor=fold, mode="bilinear" if x.ndim == 4 else "trilinear")
        return {
            "adversarial": generator_loss(self.discriminator(self.shown(fake, batch))),
            "known": self.known_term(output, batch),
            "roughness": self.roughness_term(output),
            "keeping": self.weights["keeping"] * (pool(fake, fold) - drawn).square().sum(1).mean(),
            "restoring": self.weights["restoring"] * self.values.misfit(restored, x).mean(),
            **self.matching_terms(output, x),
        }

    def matching_terms(self, output: Tensor, x: Tensor) -> dict[str, Tensor]:
        with torch.autocast(x.device.type, enabled=False):
            classes = torch.stack([self.generator.vote(output.detach()), x]).max(2).indices
            return {
                "patterns": self.settings.patterns * self.patterns(output, classes),
                "connectivity": self.settings.connectivity * self.connectivity(output, classes),
            }
