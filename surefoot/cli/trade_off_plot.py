"""The picture of a calibration."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from odece.risk.certificate import Certificate
from odece.risk.tradeoff import Point
from surefoot_base.files import replacing


def draw_trade_off(path: Path, points: Sequence[Point], certificate: Certificate, notice: str | None) -> None:
    """Regret against infeasibility as the margin varies, with the target and the certified point."""
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    shown = [point for point in points if point.margin <= certificate.margin + 2]
    axes.plot([point.infeasibility for point in shown], [point.regret for point in shown], ".-", label="each margin")
    chosen = min(points, key=lambda point: abs(point.margin - certificate.margin))
    axes.plot(chosen.infeasibility, chosen.regret, "*", markersize=14, label=f"certified, margin {chosen.margin:g}")
    axes.axvline(certificate.risk, color="grey", linestyle="--", label="target")
    axes.set(xlabel="Plans that fail", ylabel="Regret of the others")
    axes.set_title("\n".join([f"On {certificate.instances} held-out instances", *filter(None, [notice])]), fontsize=10)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=120)
