"""`analyze`: find and store fates."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from lifestore.cli import options, output
from lifestore.integers import abbreviate, to_text

if TYPE_CHECKING:
    from lifestore import Fate, Rule, Store


@click.command("analyze")
@options.sources_argument
@click.option("--all", "everything", is_flag=True, help="Every stored pattern that still needs it.")
@click.option(
    "--max-generations",
    type=options.GENERATION,
    help="How far to look. A larger number goes on from an unknown fate. Default: 2^24.",
)
@click.option(
    "--budget",
    type=options.SECONDS,
    help="About how much work each pattern gets. "
    "Default: 0.5 with --all or --split; otherwise 60, or no limit with --max-generations.",
)
@click.option("--period", type=options.GENERATION, help="Verify this claimed period, however large.")
@click.option("--split", is_flag=True, help="Catalogue and analyse each object on the sheet.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="With --all: only patterns with this tag.")
@click.option("--rule", metavar="RULE", help="With --all: only patterns under this rule.")
@options.evolving_options
@options.json_option
@options.pass_store
def command(
    store: Store,
    sources: tuple[str, ...],
    everything: bool,
    period: int | None,
    split: bool,
    tags: tuple[str, ...],
    rule: str | None,
    as_json: bool,
    **effort: Any,
) -> None:
    """Prove what patterns do for ever, and store it.

    A fate is still-life, oscillator, spaceship, dies, settles, gun, puffer, or else unknown.

    \b
    Examples:
      lifestore analyze r-pentomino
      lifestore analyze demonoid.mc --period 2^21
      lifestore analyze --all
    """
    from lifestore import sentence

    if bool(sources) == everything:
        raise click.UsageError("give some patterns, or --all, but not both")
    if everything and (split or period is not None):
        raise click.UsageError("--split and --period are about particular patterns, so not for --all")
    if (tags or rule) and not everything:
        raise click.UsageError("--tag and --rule choose among --all")
    if period == 0:
        raise click.BadParameter("a period is at least 1", param_hint="--period")
    among = store.search(tags=tags, rule=rule) if tags or rule else None
    kinds: Counter[str] = Counter()
    refuted = []
    for analysed in store.analyzing(sources or among, split, everything, period=period, **effort):
        name, its_rule, fate, total = analysed
        kinds[fate.kind] += 1
        if as_json:
            output.answer_json({"name": name, "rule": its_rule.name} | fate_fields(fate, its_rule))
        else:
            output.answer(f"{name}: {sentence(fate, its_rule)}")
        done = kinds.total()
        output.progress_bar.update(done / total, f"{done:,} of {total:,} patterns")
        if period and not analysed.confirms(period):
            refuted.append(name)
    if everything or split:
        output.note(_summary(kinds))
    if refuted and period:
        output.note(f"Error: the period {abbreviate(period)} is not confirmed for {', '.join(refuted)}")
        click.get_current_context().exit(output.FAILED)


def _summary(kinds: Counter[str]) -> str:
    if not kinds:
        return "Nothing to analyse. A larger --max-generations or --budget goes on with any unknown fates."
    counts = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    return f"Analysed {output.count(kinds.total(), 'pattern')}: {counts}."


def fate_fields(fate: Fate, rule: Rule | None = None) -> dict[str, Any]:
    """The JSON fields that describe a fate."""
    from lifestore import common_name

    def text(number: int | None) -> str | None:
        return None if number is None else to_text(number)

    codes = fate.census or filter(None, [fate.apgcode])
    return {
        "kind": fate.kind,
        "period": text(fate.period),
        "dx": text(fate.dx),
        "dy": text(fate.dy),
        "apgcode": fate.apgcode,
        "lifespan": text(fate.lifespan),
        "census": fate.census,
        "checked_to": text(fate.checked_to),
        "speed": fate.speed,
        "direction": fate.direction,
        "final_population": "0" if fate.kind == "dies" else fate.details.get("population"),
        "common_names": {code: name for code in codes if rule and (name := common_name(code, rule))},
    }
