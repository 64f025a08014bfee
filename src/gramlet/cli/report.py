"""The command that compares models on one page."""

from typing import Annotated

import gramlet
from gramlet.cli.output import shown, write
from gramlet.cli.signatures import Option
from gramlet.evaluate.settings import ReportSettings


def report(
    *models: str,
    output: Annotated[str, Option(short="-o")],
    settings: Annotated[ReportSettings, Option(greedy=True)],
) -> None:
    """Compare models on one self-contained HTML page.

    Args:
        models: Model files, ours or other programs'.
        output: The page to write.

    Example:
        gramlet report tickets.gramlet sure.gramlet --data tests/ -o report.html
    """
    gramlet.report(models, output, **settings)
    hint = "" if settings.get("data") else "; to compare the models on tests, add --data FOLDER"
    write(f"saved {shown(output)}{hint}\n")
