"""Import times, each in a fresh interpreter."""


def timeraw_import_package() -> str:
    return "import fastsda"


def timeraw_import_estimators() -> str:
    return "from fastsda import MSDA, SDA, TransferClassifier"
