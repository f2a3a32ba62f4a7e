"""Training any network of the zoo, through mmengine's Runner."""

from sclerobench.zoo.training.loop import train

__all__ = ["train"]
