"""The methods that Glorot et al. (2011) and Chen et al. (2012) compare their autoencoders with.

Each is a linear scikit-learn classifier, with the `fit` of `TransferClassifier` and no `predict_proba`. Texts
become the presence of the 5,000 commonest words and pairs, and a matrix is used as it is. Of a stream, 30,000
documents are used. `sample_weight` weighs labels alone. `MCT`, `CODA` and `TransductiveSVM` assume that the
target has the source's class shares. For `SCL` and `MCT`, the documents or the terms must be at most 20,000.

None was checked against the full text of its paper, so quote them as fastsda's versions.
"""

from fastsda.baselines._coda import CODA
from fastsda.baselines._mct import MCT
from fastsda.baselines._scl import SCL
from fastsda.baselines._sfa import SFA
from fastsda.baselines._transductive_svm import TransductiveSVM

__all__ = ["CODA", "MCT", "SCL", "SFA", "TransductiveSVM"]
