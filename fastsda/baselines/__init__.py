"""The methods that Glorot et al. (2011) and Chen et al. (2012) compare their autoencoders with."""

from fastsda.baselines._coda import CODA
from fastsda.baselines._mct import MCT
from fastsda.baselines._scl import SCL
from fastsda.baselines._sfa import SFA
from fastsda.baselines._transductive_svm import TransductiveSVM

__all__ = ["CODA", "MCT", "SCL", "SFA", "TransductiveSVM"]
