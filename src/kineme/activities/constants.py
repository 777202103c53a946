"""The free constants of the activity model. The benchmarks cross-validate the prices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """Time is counted in memories, and prices in the cost of one memory with no classes at all."""

    switch_price: float = 0.45
    class_price: float = 0.29  # times the square root of the class's duration
    label_price: float = 0.05  # times the entropy of the labels
    word_weight: float = 12.0
    words: int = 48
    softness: float = 0.25
    speed_weight: float = 0.6
    ridge: float = 0.005  # added to every variance, as a share of their sum
    shortest_bout: float = 1.25
    chains: int = 7
    carried_pose: float = 0.5  # the weight of pose, which is personal, when labels must carry over
    label_pull: float = 2.2  # how much more readily a class joins a labelled one
