from fastsda._classifier.pretrained import load_pretrained, own_device

__all__ = ["Helpers", "own_device"]


class Helpers:
    hire = staticmethod(load_pretrained)
