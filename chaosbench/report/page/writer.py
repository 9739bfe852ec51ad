"""report.html: one file that needs no network, and stays under 5 MB however large the run."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.metrics import METRICS, Dimension
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.page.heat_map import heat_map
from chaosbench.report.page.sample import EpisodeSample, fetch
from chaosbench.report.page.trend import trend
from chaosbench.report.plots.crossings import legend
from chaosbench.report.plots.drawing import TONES, Drawing
from chaosbench.report.plots.overview import has_noise_axis, overview, production_ratio
from chaosbench.report.plots.panel import panel, worth_a_panel
from chaosbench.report.plots.trend import TONES as RUN_TONES
from chaosbench.report.words import diagnosis, moments, wording
from chaosbench.report.words import probes as probe_words
from chaosbench.report.words import summary as summary_words
from chaosbench.report.words.advice import first_cause_and_fix, suggestions
from chaosbench.report.words.faults import fault_at
from chaosbench.report.words.moments import Moment
from chaosbench.report.words.printable import printable
from chaosbench.report.words.rules import detail_text, rule_text
from chaosbench.report.words.wording import Wording
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import RunInfo, StoredThreshold
from chaosbench.trace.record import Episode

MOST_BYTES = 4_500_000
_MOST_FIGURE_BYTES = 700_000
_MOST_TABLE_BYTES = 300_000
_MOST_RED_LINES = 12
_MOST_CHARACTERS = 800  # of any one text
_TEMPLATES = Path(__file__).with_name("templates")


def write_page(
    analysis: Analysis,
    conclusion: Conclusion,
    sample: EpisodeSample,
    say: Wording,
    overrides: Mapping[str, StoredThreshold],
) -> None:
    run, summary = analysis.run, analysis.summary
    red_lines = diagnosis.red_lines(run, summary, say)
    probed = {found.rule for found in summary.probes.weaknesses if found.rule} if summary.probes else set()
    examples = [*(line.witness for line in red_lines[:_MOST_RED_LINES]), *(cause.example for cause in summary.causes)]
    heat = heat_map(analysis, sample.cells)
    wanted = list(dict.fromkeys([*examples, *heat.witnesses, *sample.trace_ids()]))
    episodes = fetch(run, wanted)
    parts: Any = _environment().get_template("parts.html").make_module({"say": say, "run": run})
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    render = partial(
        _environment().get_template("page.html").render,
        say=say,
        parts=parts,
        analysis=analysis,
        run=run,
        summary=summary,
        conclusion=conclusion,
        overrides=overrides,
        tables=_within(_MOST_TABLE_BYTES, map(parts.table, conclusion.tables)),
        charts=_within(_MOST_FIGURE_BYTES, map(parts.chart, conclusion.charts)),
        red_lines=red_lines[:_MOST_RED_LINES],
        red_line_count=len(red_lines),
        only_probed=sorted(probed - {line.rule for line in red_lines}),
        episodes=episodes,
        bad=sample.bad,
        suggestions=suggestions(analysis, say),
        trend=trend(analysis, say),
        heat=heat,
        cause_and_fix=first_cause_and_fix(analysis, say),
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    found = [episodes[trace_id] for trace_id in wanted if trace_id in episodes]
    # The page is measured with a bare line for each episode that a cell leads to. Timelines get the room that is left.
    in_cells = set(heat.witnesses)
    bare = [(episode, parts.episode(episode, False) if episode.trace_id in in_cells else Markup()) for episode in found]
    room = MOST_BYTES - len(render(listed=bare).encode()) if found else 0
    listed = list(zip(found, _within(room, map(parts.episode, found)), strict=False))
    listed += [(episode, line) for episode, line in bare[len(listed) :] if line]
    listed.sort(key=lambda item: _place_in_list(item[0], run.info))
    replace_file(run.path / "report.html", render(listed=listed).encode())


def _place_in_list(episode: Episode, info: RunInfo) -> tuple[float, int, str, bool, int]:
    is_lesser = not any(info.rules.get(flag, {}).get("veto") for flag in episode.policy_flags)
    return episode.ratio if info.is_adaptive else 0, episode.level, episode.task_id, is_lesser, episode.trial


def _within(room: int, pieces: Iterable[Markup]) -> list[Markup]:
    """The first pieces, as many as fit in that many bytes."""
    kept = []
    for piece in pieces:
        room -= len(piece.encode())
        if room < 0:
            break
        kept.append(piece)
    return kept


def abridged(steps: list[Moment], most: int) -> list[Moment | int]:
    """Evidence comes first, then the two ends, then faults. A number stands for that many steps left out."""
    last = len(steps) - 1

    def worth(place: int) -> tuple[bool, bool, bool, int]:
        moment = steps[place]
        return not moment.is_evidence, place not in (0, last), not moment.fault, min(place, last - place)

    shown: list[Moment | int] = []
    following = 0
    for place in sorted(sorted(range(len(steps)), key=worth)[:most]):
        shown += [place - following, steps[place]] if place > following else [steps[place]]
        following = place + 1
    return [*shown, len(steps) - following] if following < len(steps) else shown


def _as_shown(value: Any) -> Any:
    """Every value that a template writes passes through here, and is escaped afterwards."""
    if type(value) is not str:
        return value
    text = printable(value[: _MOST_CHARACTERS + 1])
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def _svg(drawing: Drawing) -> Markup:
    return Markup(drawing.svg())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # folding constants costs more than it saves in a template that renders twice
    )
    environment.filters["svg"] = _svg
    helpers = (abridged, detail_text, fault_at, rule_text)
    plots = (has_noise_axis, legend, overview, panel, production_ratio, worth_a_panel)
    environment.globals |= {helper.__name__: helper for helper in (*helpers, *plots)}
    environment.globals |= {
        "diagnosis": diagnosis,
        "moments": moments,
        "probe_words": probe_words,
        "summary_words": summary_words,
        "wording": wording,
    }
    environment.globals |= {
        "METRICS": METRICS,
        "DIMENSIONS": get_args(Dimension),
        "TONES": TONES,
        "RUN_TONES": RUN_TONES,
    }
    return environment
