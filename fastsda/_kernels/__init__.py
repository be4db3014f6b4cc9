"""Compiled kernels. They know buffers, not estimators, and check the sizes that they rely on."""
