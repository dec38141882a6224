"""What a policy without time knows of its risk, from format 2 to format 3."""

from typing import Any


def risk_to_3(checkpoint: dict[str, Any]) -> None:
    """The policy now holds its risk and its confidence, and a caveat in place of a refutation. It has no samples."""
    best = checkpoint.get("candidates", {}), checkpoint.get("callbacks", {}).get("KeepModel", {})
    for weights in (checkpoint["state_dict"], *(each.get("weights") or {} for each in best)):
        if "margin.deviation" in weights:
            weights["margin.row_spread"] = weights.pop("margin.deviation")
    settings, saved = checkpoint["hyper_parameters"], checkpoint["odece"]
    stated = saved["certificate"] or saved["refutation"] or {}
    if certificate := saved["certificate"]:
        certificate["risk"] = certificate.pop("max_infeasibility")
    saved["risk"] = stated.get("risk", settings.get("risk"))
    saved["confidence"] = stated.get("confidence", settings.get("confidence"))
    saved["samples"] = {}
    saved["caveat"] = None
    if refutation := saved.pop("refutation"):
        saved["caveat"] = (
            f"A certificate of at most {100 * refutation['risk']:g}% does not hold: of {refutation['instances']} "
            f"held-out instances, {refutation['infeasibility']:.0%} fail. The data has probably drifted."
        )
