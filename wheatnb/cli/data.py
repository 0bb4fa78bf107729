"""``wheatnb data``."""

from wheatnb.cli.common import Commands, Options, command, group


def _list(_: Options) -> None:
    """List the named datasets, with licence and credit."""
    from wheatnb.data.manifest import is_present, load_manifest

    for name, entry in load_manifest().items():
        absent = f"not fetched: wheatnb data fetch {name}" if entry.downloads else f"missing: {entry.folder}"
        print(f"{name}  ({f'in {entry.folder}' if is_present(name) else absent})")
        for label, text in (
            ("", entry.description),
            ("Licence: ", entry.licence),
            ("Credit: ", entry.credit),
        ):
            if text:
                print(f"    {label}{text}")


def _fetch(options: Options) -> None:
    """Download a named dataset and check it."""
    from wheatnb.data.manifest import fetch

    for name in options.names:
        print(f"{name} is in {fetch(name, progress=True)}")


def _verify(options: Options) -> int:
    """Check the datasets on this computer against their checksums."""
    from wheatnb.data.manifest import load_manifest, verify

    names = options.names or [
        name for name, entry in load_manifest().items() if entry.path or entry.folder.is_dir()
    ]
    problems = {name: verify(name) for name in names}
    for name, found in problems.items():
        print(*(f"{name}: {problem}" for problem in found or ["ok"]), sep="\n")
    if not names:
        print("No dataset has been fetched.")
    return int(any(problems.values()))


def add_commands(commands: Commands) -> None:
    """Add ``data list``, ``fetch`` and ``verify``."""
    data = group(commands, "data", "List, fetch and verify named datasets.")
    command(data, "list", _list)
    command(data, "fetch", _fetch).add_argument(
        "names", nargs="+", metavar="NAME", help="gwfss, gwfss/val, ..."
    )
    command(data, "verify", _verify).add_argument(
        "names", nargs="*", metavar="NAME", help="default: all present"
    )
