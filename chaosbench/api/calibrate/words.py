"""A calibration in sentences and a table."""

from chaosbench.api.calibrate.result import Calibrated, PolicyUpdate
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion, Table
from chaosbench.report.words.wording import Wording


def calibration_conclusion(update: PolicyUpdate, say: Wording) -> Conclusion:
    path, version, reasons = update.path, update.version, []
    if not update.is_written:
        reasons.append(
            say(
                f"Nothing was written. Without --dry-run, this becomes version {version}.",
                f"未写入任何内容。去掉 --dry-run 后将保存为版本 {version}。",
            )
        )
    elif update.old is None:
        reasons.append(say("To use it, add this to the scenario: ", "要启用它，请在场景中加上：") + f"policy: {path}")
    if update.is_overridden:
        reasons.append(
            say("A threshold in the scenario itself goes over the policy's.", "场景自身设置的阈值优先于策略中的阈值。")
        )
    header = say.columns("setting|was|at most|based on|margin", "设置项|原值|上限|依据|余量")
    table = Table("", header, [_row(figure, update.before(figure), say) for figure in update.figures])
    return Conclusion(Exit.DONE, say(f"{path}, version {version}", f"{path}，版本 {version}"), reasons, [table])


def _row(figure: Calibrated, was: float | None, say: Wording) -> list[str]:
    """A setting is named as the policy file spells it."""
    evidence = figure.evidence
    numbers = ("" if number is None else f"{number:g}" for number in (was, figure.value, evidence.observed))
    name = figure.name + (say(" of one episode", "（单个回合）") if figure.section == "episode_limits" else "")
    return [name, *numbers, f"{evidence.margin:.0%}"]
