import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import vonmises_fisher
from torch.nn.functional import normalize

from gancond.compositional.net import KAPPA, CompositionalNet
from gancond.compositional.vmf import fit_kernels, log_density


@pytest.mark.parametrize(("dims", "kappa"), [(2, 0.1), (3, 30), (64, 5), (512, 30), (512, 900), (2048, 2000)])
def test_the_density_is_scipys(dims, kappa):
    mu, *points = normalize(torch.randn(5, dims, dtype=torch.float64, generator=torch.Generator().manual_seed(0)))
    points = torch.stack(points)
    expected = vonmises_fisher(mu.numpy(), kappa).logpdf(points.numpy())
    np.testing.assert_allclose(log_density(points, mu[None], kappa)[:, 0], expected, rtol=1e-9)


def test_em_agrees_with_scipy():
    truth = normalize(torch.tensor([[1.0, 0, 0, 0], [1, 1.5, 0, 0], [0, 0, 1, -1]]).double())
    clouds = [vonmises_fisher(mu.numpy(), 30, seed=k).rvs(500 * (k + 1)) for k, mu in enumerate(truth)]
    features, start = torch.tensor(np.concatenate(clouds)), normalize(truth + 0.3)

    shares = softmax([vonmises_fisher(mu.numpy(), 30).logpdf(features.numpy()) for mu in start], 0)
    kernels, weights = fit_kernels(features, start, 30, iterations=1)
    np.testing.assert_allclose(kernels, normalize(torch.tensor(shares) @ features), atol=1e-8)
    np.testing.assert_allclose(weights, shares.mean(1), atol=1e-8)

    kernels, weights = fit_kernels(features, start, 30, iterations=30)
    np.testing.assert_allclose(kernels, [vonmises_fisher.fit(cloud)[0] for cloud in clouds], atol=0.01)
    np.testing.assert_allclose(weights, [1 / 6, 2 / 6, 3 / 6], atol=0.01)


def test_the_nets_score_is_the_lectures_formula():
    torch.manual_seed(0)
    net, features = CompositionalNet(2, 3, 4, 5, 2).requires_grad_(False), normalize(torch.randn(1, 3, 4), dim=-1)
    for parameter in (net.kernels, net.local):
        parameter.normal_()
    net.outliers.copy_(torch.randn(5, 5).softmax(1))
    kernels = normalize(net.kernels.double()).numpy()
    densities = np.array([vonmises_fisher(mu, KAPPA).pdf(normalize(features[0].double()).numpy()) for mu in kernels]).T
    objects, occluder = (net.alphas.numpy() * densities).sum(-1), (densities @ net.outliers.numpy().T).max(1)
    expected = np.log(np.maximum(0.4 * objects, 0.6 * occluder) / occluder).mean(-1)
    np.testing.assert_allclose(net(features)[0][0], expected, atol=2e-3)
