"""The asv suite, with one module for each area. benchmarks/run_asv.py runs it."""
