"""The list of commands, and the one place where a user's mistake becomes a sentence."""

import io
import re
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from napari_holo3d.cli import (
    bench,
    exchange,
    holograms,
    learning,
    projects,
    results,
    simulation,
    studies,
    viewer,
)
from napari_holo3d.cli.option_groups import with_option_groups
from napari_holo3d.cli.terminal import flag, tell, with_flags
from napari_holo3d.errors import Cancelled, sentence_for
from napari_holo3d.specs import geometry_settings

_INTERRUPTED = 130
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": viewer.demo,
    "gui": viewer.gui,
    "check": bench.check,
    "calibrate": bench.calibrate,
    "reconstruct": holograms.reconstruct,
    "all-in-focus": holograms.all_in_focus,
    "focus": holograms.focus,
    "detect": holograms.detect,
    "import": exchange.import_,
    "classes": projects.classes,
    "train": learning.train,
    "classify": learning.classify,
    "draw": learning.draw,
    "review": learning.review,
    "evaluate": studies.evaluate,
    "compare": studies.compare,
    "phase-study": studies.phase_study,
    "samples": projects.samples,
    "report": results.report,
    "export": exchange.export,
    "merge": projects.merge,
    "relink": projects.relink,
    "runs": projects.runs,
    "restore": projects.restore,
    "simulate": simulation.simulate,
}


def make_app() -> typer.Typer:
    """The commands, with options from the tables as they are now.

    Returns
    -------
    typer.Typer
    """
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 96},
    )
    app.callback(invoke_without_command=True)(_holo3d)
    for name, command in _COMMANDS.items():
        app.command(name)(with_option_groups(command))
    return app


def _holo3d(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Find, focus, label and classify microscopic objects in holograms. Lengths are in µm."""
    if version:
        from importlib import metadata

        print(f"napari-holo3d {metadata.version('napari-holo3d')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line.

    Parameters
    ----------
    arguments : sequence of str, optional
        The words after `holo3d`. By default, the program's own.

    Returns
    -------
    int
        The exit status: 0, 1 for bad input, 2 for a mistyped command, or 130 if interrupted.

    Examples
    --------
    >>> main(["--version"])
    napari-holo3d ...
    0
    """
    # Windows would send a redirected table through a code page that can't hold every file name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = (
            make_app()(
                _joined_lists(sys.argv[1:] if arguments is None else arguments),
                prog_name="holo3d",
                standalone_mode=False,
            )
            or 0
        )
    except Cancelled:
        status = _INTERRUPTED
    except typer.TyperException as error:
        mistake = " ".join(error.format_message().split()).rstrip(".")
        tell(f"Error: {mistake} (see --help).")
        return error.exit_code
    except Exception as error:
        if (sentence := sentence_for(error)) is None:
            raise
        tell(f"Error: {with_flags(sentence)}")
        return 1
    if status == _INTERRUPTED:
        tell("Interrupted.")
    return status


def _joined_lists(arguments: Sequence[str]) -> list[str]:
    """`--steps-deg 0 90` as one word, since an option can't take any number of them."""
    lists = tuple(
        flag(name)
        for name, by_kind in geometry_settings().items()
        if any(setting.is_list for setting in by_kind.values())
    )
    words: list[str] = []
    for word in arguments:
        if words and words[-1].startswith(lists) and re.fullmatch(r"[-+−.\d,°\s]+", word):
            words[-1] += f" {word}" if "=" in words[-1] else f"={word}"
        else:
            words.append(word)
    return words
