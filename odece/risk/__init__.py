"""How often decisions fail: trade-off curves, the certificate, checks for drift, and online tracking."""
