"""``wheatnb sweep``."""

import sys

from wheatnb.cli.common import Commands, Options, command
from wheatnb.cli.notebooks import add_parameter_options, given_parameters
from wheatnb.errors import InputError


def _sweep(options: Options) -> int:
    """Run a notebook over a grid of parameters, for one table and plot of its scores."""
    from wheatnb.data.files import read_yaml
    from wheatnb.reports.parameters import Typed
    from wheatnb.reports.sweeps import sweep

    grid = read_yaml(options.grid_file) if options.grid_file else {}
    if len({name for name, *_ in options.grid}) < len(options.grid):
        raise InputError("A parameter follows -g twice. List all its values after one -g.")
    grid |= {name: list(map(Typed, values)) for name, *values in options.grid}
    done = sweep(options.notebook, grid, options.out, given_parameters(options), progress=sys.stderr.isatty())
    for row in done.table[done.table["status"] != "ok"].itertuples():
        print(f"{row.run}: {row.status}", file=sys.stderr)
    print(done.page)
    return 2 if all(run.refused for run in done.runs) else int(any(run.error for run in done.runs))


def add_commands(commands: Commands) -> None:
    """Add ``sweep``."""
    parser = command(commands, "sweep", _sweep, out="DIR")
    parser.add_argument(
        "notebook", metavar="NOTEBOOK", help="a path, or a shipped name: canopy/04_superpixels"
    )
    parser.add_argument(
        "-g",
        dest="grid",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="a parameter and the values to try",
    )
    parser.add_argument(
        "--grid", dest="grid_file", metavar="FILE", help="a YAML file of 'name: [values]' lines"
    )
    add_parameter_options(parser)
