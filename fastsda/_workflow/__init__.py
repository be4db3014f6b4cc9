"""What the commands compute: a classifier fitted on, calibrated with, applied to and scored on files.

Nothing here prints. Each step returns a plain result, which `_cli` words and `_report` draws.
"""
