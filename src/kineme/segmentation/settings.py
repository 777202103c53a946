"""HVGH's inner settings, which most users leave alone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """How HVGH is built and trained. Whatever is None comes from the data.

    Attributes
    ----------
    working_fps : the rate at which units are modelled
    length_limits : a unit's least and most frames at that rate; fixes one Poisson mean for all
    tempos : the speeds of a unit among which the search begins
    warps : all the speeds at which a unit may be performed; None keeps to `tempos`
    covariance : "diagonal" noise for all units, or a "full" covariance for each
    kernel, noise : the GP's thetas and 1 / omega
    n_sweeps : Gibbs sweeps after each search, and the most rounds of that search
    components : principal components that the VAE sees; None keeps all
    standardise : scale features to a mean variance of 1, rather than a total of 1
    hidden : the encoder's layers, mirrored in the decoder
    linear_path : start the VAE from PCA, and keep that as a path around its layers
    steps, batch_size, learning_rate : Adam, per round; no batch size means a quarter of the frames
    divergence_weight : of the KL term against the summed squared error
    max_rounds : of mutual learning; 1 trains a plain VAE, then segments
    tolerance : the bound has converged when it gains less than this share in a round
    """

    working_fps: float | None = None
    length_limits: tuple[int, int] | None = None
    tempos: tuple[float, ...] = tuple(1.1**step for step in range(-2, 3))
    kernel: tuple[float, ...] | None = None
    noise: float | None = None
    n_sweeps: int = 3
    components: int | None = 32
    standardise: bool = False
    hidden: tuple[int, ...] = (32,)
    linear_path: bool = True
    steps: int = 100
    batch_size: int | None = 128
    learning_rate: float = 2e-3
    divergence_weight: float = 0.02
    max_rounds: int = 6
    tolerance: float = 0.02
    warps: tuple[float, ...] | None = tuple(1.1**step for step in range(-7, 8))
    covariance: str = "diagonal"


PAPER_SECONDS = 14 / 4
PAPER_LENGTHS = 4, 20
PAPER = Settings(
    working_fps=4.0,
    length_limits=PAPER_LENGTHS,
    tempos=(1.0,),
    warps=None,
    kernel=(1.0, 1.0, 0.0, 16.0),
    noise=0.1,
    n_sweeps=10,
    components=None,
    standardise=True,
    hidden=(40, 20),
    linear_path=False,
    steps=150 * 4,
    batch_size=None,
    learning_rate=1e-4,
    divergence_weight=0.9,
    max_rounds=10,
)
