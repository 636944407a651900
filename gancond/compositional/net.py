"""The Compositional Net of Kortylewski et al. (2020): a generative model of a backbone's features.

Features are (n, positions, dims). Likelihoods are logarithms.
"""

import torch
from sklearn.cluster import KMeans, SpectralClustering
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid, normalize

from gancond.compositional.vmf import fit_kernels, log_density

KAPPA = 30.0
PRIOR_LOG_ODDS = 0.405  # A position is occluded with probability 0.6.
SHARPNESS = 5.0  # From a mean log-likelihood ratio to a logit.
OUTLIER_MODELS = 5
MOST_EM_FEATURES = 20_000
GAMMAS = {"weight": 1.0, "vmf": 3.0, "mix": 3.0}


def group_poses(responsibilities: Tensor, count: int, seed: int) -> Tensor:
    """Group one class's images by which kernels answer where, into at most ``count`` groups."""
    if len(responsibilities) < 2 * count or count == 1:
        return torch.zeros(len(responsibilities), dtype=torch.long)
    layouts = responsibilities.sqrt().flatten(1)
    overlap = (layouts @ layouts.T).cpu().double().numpy() + 1e-6
    clustering = SpectralClustering(count, affinity="precomputed", random_state=seed)
    return torch.from_numpy(clustering.fit_predict(overlap)).long()


class CompositionalNet(nn.Module):
    r"""Kernels :math:`\mu_k`, class mixtures :math:`\alpha^m_{p,k,y}` and outlier models :math:`\beta_{n,k}`.

    The backbone is frozen, so the lecture's weights :math:`W` are one linear layer after it, which starts as the
    identity.
    """

    centre: Tensor
    outliers: Tensor

    def __init__(self, classes: int, positions: int, dims: int, kernels: int = 512, mixtures: int = 4) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(dims, dims))
        self.kernels = nn.Parameter(torch.zeros(kernels, dims))
        self.shared = nn.Parameter(torch.zeros(classes, 1, 1, kernels))
        self.local = nn.Parameter(torch.zeros(classes, mixtures, positions, kernels))
        self.register_buffer("centre", torch.zeros(dims))
        self.register_buffer("outliers", torch.zeros(OUTLIER_MODELS, kernels))

    @property
    def alphas(self) -> Tensor:
        """(classes, mixtures, positions, kernels)."""
        return (self.shared + self.local).softmax(-1)

    def directions(self, features: Tensor) -> Tensor:
        centred = features.float() - self.centre
        return normalize(centred + centred @ self.w, dim=-1)

    def kernel_likelihoods(self, directions: Tensor) -> Tensor:
        return log_density(directions, normalize(self.kernels), KAPPA)

    def responsibilities(self, features: Tensor) -> Tensor:
        return self.kernel_likelihoods(self.directions(features)).softmax(-1)

    def evidence(self, likelihoods: Tensor) -> Tensor:
        """From the kernels' ``likelihoods``: how much better each mixture explains each position than the best
        outlier model does, as (n, classes, mixtures, positions)."""
        shares = likelihoods.softmax(-1)
        objects = torch.einsum("npk,cmpk->ncmp", shares, self.alphas)
        return (objects.clamp_min(1e-20) / (shares @ self.outliers.T).amax(-1)[:, None, None]).log()

    @staticmethod
    def compete(evidence: Tensor, log_odds: Tensor) -> Tensor:
        """At each position, the likelier of object and occluder, given the prior ``log_odds`` of an occluder."""
        log_odds = log_odds[:, None, None]
        return torch.maximum(evidence + logsigmoid(-log_odds), logsigmoid(log_odds))

    @staticmethod
    def pooled(votes: Tensor, features: Tensor) -> Tensor:
        """A mean over positions in which strong features count for more, or background would outvote a small object."""
        weights = features.float().norm(dim=-1).sqrt() + 1e-6
        return (votes * (weights / weights.sum(1, keepdim=True))[:, None, None]).sum(-1)

    def score(self, directions: Tensor, features: Tensor, log_odds: Tensor) -> tuple[Tensor, Tensor]:
        """The evidence at each position, and each mixture's score."""
        evidence = self.evidence(self.kernel_likelihoods(directions))
        return evidence, self.pooled(self.compete(evidence, log_odds), features)

    def forward(self, features: Tensor, log_odds: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each mixture's score, (n, classes, mixtures), and the best one's log odds that each position is occluded."""
        log_odds = torch.full_like(features[..., 0], PRIOR_LOG_ODDS) if log_odds is None else log_odds
        evidence, scores = self.score(self.directions(features), features, log_odds)
        best = evidence.flatten(1, 2)[torch.arange(len(scores)), scores.flatten(1).argmax(1)]
        return scores, log_odds - best

    def terms(self, features: Tensor, labels: Tensor, log_odds: Tensor) -> dict[str, Tensor]:
        """The lecture's four terms, each a mean over positions."""
        with torch.autocast(features.device.type, enabled=False):
            directions, rows = self.directions(features), torch.arange(len(labels), device=labels.device)
            _, scores = self.score(directions, features, log_odds)
            # The generative terms must not reach W, which could please them by making all features alike.
            cosines = directions.detach() @ normalize(self.kernels).T
            alphas = self.alphas[labels, scores[rows, labels].argmax(1)]
            mix = -((KAPPA * cosines.detach()).softmax(-1) * alphas).sum(-1).clamp_min(1e-20).log()
            visible = log_odds.neg().sigmoid()
            return {
                "class": cross_entropy(SHARPNESS * scores.amax(2), labels),
                "weight": GAMMAS["weight"] * self.w.square().sum(1).mean(),
                "vmf": GAMMAS["vmf"] * (visible * (1 - cosines.amax(-1))).mean(),
                "mix": GAMMAS["mix"] * (visible * mix).mean() / KAPPA,
            }

    @torch.no_grad()
    def initialise(self, features: Tensor, labels: Tensor, clutter: Tensor, seed: int = 0) -> None:
        """Kernels by EM, mixtures by spectral clustering, and outlier models from the features of ``clutter``."""
        rng = torch.Generator().manual_seed(seed)
        self.centre.copy_(features.mean((0, 1), dtype=torch.float32))
        pool = torch.cat([features, clutter]).flatten(0, 1)
        sample = self.directions(pool[torch.randint(len(pool), (MOST_EM_FEATURES,), generator=rng)[: 2 * len(pool)]])
        start = sample[torch.arange(len(self.kernels)) % len(sample)]
        self.kernels.copy_(fit_kernels(sample, start, 2 * KAPPA)[0])
        floor = 0.02 / len(self.kernels)
        for label in range(len(self.local)):
            mine = self.responsibilities(features[labels == label])
            everywhere, poses = mine.mean((0, 1)) + floor, group_poses(mine, self.local.shape[1], seed)
            self.shared[label] = everywhere.log()
            for pose in poses.unique():
                # A few images cannot fill a table of positions and kernels, so it leans on the class's mean.
                self.local[label, pose] = ((mine[poses == pose].mean(0) / everywhere + 1) / 2).log()
        histograms = self.responsibilities(clutter).mean(1)
        groups = KMeans(OUTLIER_MODELS, random_state=seed).fit_predict(histograms.sqrt().cpu().numpy())
        for group in range(OUTLIER_MODELS):
            mean = histograms[torch.from_numpy(groups == group)].mean(0)
            self.outliers[group] = (mean + 1 / len(self.kernels)) / 2
