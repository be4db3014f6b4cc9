"""The stacked denoising autoencoder of Glorot et al. 2011."""

from fastsda._sda.estimator import SDA

__all__ = ["SDA"]
