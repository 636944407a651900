import pytest
import torch
from scipy.stats import wasserstein_distance
from sklearn.neighbors import KernelDensity
from torch import nn
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import KernelInceptionDistance

from gancond.metrics.frechet import frechet_distance
from gancond.metrics.samples import inception_score, kernel_distance, parzen_log_likelihood, sliced_wasserstein

REAL, FAKE = torch.randn(2, 200, 6, generator=torch.Generator().manual_seed(0))
FAKE = 1.5 * FAKE + 0.3
pytestmark = pytest.mark.filterwarnings("ignore:Metric .* will save all", r"ignore:std\(\)")


class Given(nn.Identity):
    num_features = 6


def test_fid_kid_and_is_agree_with_torchmetrics():
    fid, kid = FrechetInceptionDistance(Given()), KernelInceptionDistance(Given(), subsets=1, subset_size=200)
    for metric in (fid, kid):
        metric.update(REAL, real=True)
        metric.update(FAKE, real=False)
    score = InceptionScore(Given(), splits=1)
    score.update(FAKE)
    assert frechet_distance(REAL.numpy(), FAKE.numpy()) == pytest.approx(fid.compute().item(), rel=1e-4)
    assert kernel_distance(REAL, FAKE) == pytest.approx(kid.compute()[0].item(), rel=1e-4)
    assert inception_score(FAKE.softmax(1)) == pytest.approx(score.compute()[0].item(), rel=1e-4)


def test_sliced_and_parzen_agree_with_scipy_and_scikit_learn():
    assert sliced_wasserstein(REAL[:, :1], FAKE[:, :1]) == pytest.approx(
        wasserstein_distance(REAL[:, 0], FAKE[:, 0]), rel=1e-4
    )
    expected = KernelDensity(bandwidth=0.7).fit(FAKE.numpy()).score_samples(REAL.numpy()).mean()
    assert parzen_log_likelihood(REAL, FAKE, 0.7) == pytest.approx(expected, rel=1e-4)
