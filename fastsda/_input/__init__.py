"""Documents, labels, matrices and parameters are validated and made canonical here, once."""
