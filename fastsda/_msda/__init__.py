"""The marginalized stacked denoising autoencoder of Chen et al. 2012."""

from fastsda._msda.estimator import MSDA

__all__ = ["MSDA"]
