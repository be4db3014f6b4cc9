"""The door: documents, labels, matrices and parameters are checked and made canonical here, once."""
