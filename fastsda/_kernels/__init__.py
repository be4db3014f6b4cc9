"""Compiled kernels. They know buffers, not estimators, and trust the backend to pass valid ones."""
