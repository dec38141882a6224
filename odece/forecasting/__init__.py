"""Features in, a forecast out: networks, regressions and wrapped estimators."""
