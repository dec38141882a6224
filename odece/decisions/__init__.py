"""A forecast in, a decision out: margins, scenarios, the fallback and outcomes."""
