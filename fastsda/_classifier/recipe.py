from fastsda._classifier.config import FitConfig as Recipe
from fastsda._classifier.config import is_our_representation, takes_as_table

__all__ = ["Recipe", "is_our_representation", "takes_as_table"]
