"""`planner-fuzz merge`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzz.cli.common import conclude


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the joined results.")],
) -> None:
    """Join the shards of a campaign. Exit with 1 if any has a finding."""
    from fuzz.campaign.merge import merge_campaigns

    raise typer.Exit(conclude(merge_campaigns(folders, out), out))
