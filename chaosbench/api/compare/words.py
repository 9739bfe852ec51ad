"""A ranking of runs, in sentences and a table."""

from chaosbench.api.compare.ranking import Ranking, Standing
from chaosbench.report.conclusion import Table
from chaosbench.report.words.comparison import allow_changes_text, difference_text, flawed_text, with_interval_text
from chaosbench.report.words.wording import NOT_MEASURED, Wording, amount, percent


def ranking_reasons(ranking: Ranking, allow_changes: bool, say: Wording) -> list[str]:
    standings = ranking.ranked + ranking.vetoed
    lines = [flawed_text(standing.run, say) for standing in standings if standing.flawed]
    differences = [f"{s.run}: {difference_text(difference, say)}" for s in standings for difference in s.differences]
    return lines + differences + ([allow_changes_text(say)] if differences and not allow_changes else [])


def ranking_tables(ranking: Ranking, say: Wording) -> list[Table]:
    def cells(standing: Standing) -> list[str]:
        success = standing.success
        ends = [percent(end, 3) for end in (success.low, success.high) if end is not None]
        return [standing.run, standing.agent, with_interval_text(amount("success_rate", success.value, 3), ends, say)]

    def place(standing: Standing) -> str:
        value = standing.success.value
        return NOT_MEASURED if value is None else str(1 + sum((s.success.value or 0) > value for s in ranking.ranked))

    header = [say("run", "运行"), say("agent", "智能体"), say("success (95% interval)", "成功率（95% 区间）")]
    ranked = [[place(standing), *cells(standing)] for standing in ranking.ranked]
    vetoed = [[*cells(standing), say.listing(standing.vetoes)] for standing in ranking.vetoed]
    tables = [
        Table(say("Ranked by success", "按成功率排名"), ["#", *header], ranked),
        Table(say("Vetoed, and so not ranked", "被一票否决，不参与排名"), [*header, say("vetoes", "一票否决")], vetoed),
    ]
    return [table for table in tables if table.rows]
