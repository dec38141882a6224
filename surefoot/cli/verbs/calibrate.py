"""`surefoot calibrate`."""

from pathlib import Path

from surefoot_base.errors import require
from surefoot_base.files import PLOT_SUFFIXES, refuse_overwriting

ASSUMPTION = "This holds if future instances resemble those tested, and are independent of each other."


def calibrate(
    ckpt_path: str,
    max_infeasibility: float,
    output: str,
    confidence: float = 0.95,
    input: str | None = None,
    plot: str | None = None,
) -> None:
    """Give a policy the smallest safety margin whose infeasibility is within a target.

    Args:
        ckpt_path: The trained policy, of any method.
        max_infeasibility: The share of plans that may break a constraint, such as 0.05.
        output: The checkpoint to write.
        confidence: The probability with which the certificate is right.
        input: A table of history that training never saw. By default, the run's own calibration split.
        plot: Where the trade-off curve goes: .png, .svg or .pdf. By default, a .png beside the output.
    """
    import odece
    from surefoot.cli.trade_off_plot import draw_trade_off

    picture = Path(plot or f"{output}.png")
    require(picture.suffix.lower() in PLOT_SUFFIXES, "plot", plot, f"a file ending in {', '.join(PLOT_SUFFIXES)}")
    for written in (output, picture):
        refuse_overwriting(written, ckpt_path, input)
    certificate, curve, notice, by_rows = odece.calibrate(ckpt_path, output, max_infeasibility, confidence, input)
    draw_trade_off(picture, curve.trace(certificate.margin), certificate, notice)
    point = curve.at(certificate.margin)
    what = "uncertain rows break" if by_rows else "plans are infeasible"
    claim = f"Certified: at most {100 * max_infeasibility:g}% of {what}, with {100 * confidence:g}% confidence."
    print(
        f"{claim}\n{ASSUMPTION}\n\n"
        f"margin        {certificate.margin:.2f} spreads\n"
        f"infeasible    {point.failures} of {point.instances} ({point.infeasibility:.1%})\n"
        f"regret        {point.regret:.4f}\n\n"
        f"Wrote {output} and {picture}."
    )
    if notice:
        print(notice)
