"""`lifestore check`."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("check")
@click.option("--repair", is_flag=True, help="Drop the damaged rows, and rebuild what the others allow.")
@options.json_option
@options.pass_store
def command(store: Store, repair: bool, as_json: bool) -> None:
    """Verify every row, and name the patterns that damage touches.

    It exits with 1 if the store is damaged, or is still damaged after --repair.

    \b
    Examples:
      lifestore check
      lifestore check --repair
    """
    report = store.check(repair=repair, progress=output.progress_bar.show_stage)
    if as_json:
        output.answer_json({"ok": report.ok, **asdict(report)})
    else:
        read = {"pattern": report.patterns, "node": report.nodes, "result": report.results}
        checked = ", ".join(output.count(number, noun) for noun, number in read.items())
        output.answer(f"Checked {checked}: {'damaged' if report.problems else 'no damage'}")
        for problem, number in report.problems.items():
            output.answer(f"  {problem}: {number:,}")
        if report.problems:
            output.answer(f"Patterns touched: {', '.join(report.touched) or 'none'}")
        if report.remaining is not None:
            output.answer("Repaired:" if report.ok else "Repaired in part:")
        for action in report.repairs:
            output.answer(f"  {action}")
    if not report.ok:
        output.note("Error: the store is " + ("still damaged" if repair else "damaged; run `check --repair`"))
        click.get_current_context().exit(output.FAILED)
