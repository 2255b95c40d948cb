"""`asc-kedro view`: a study's or a prediction's slides in a browser."""

import os
import platform
import secrets
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

import click

from asc_kedro.cli.errors import plain_errors


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def view(folder: Path, port: int, no_browser: bool) -> None:
    """Show the slides of a study's or a prediction's FOLDER, with their heatmaps, for review."""
    from asc_kedro.viewer.results import Results
    from asc_kedro.viewer.review import REVIEW, read_review
    from asc_kedro.viewer.server import HOST, listen, make_app, server_of

    with plain_errors():
        results, token = Results(folder.absolute()), secrets.token_urlsafe(24)
        read_review(folder)
        listener = listen(port)
    port = listener.getsockname()[1]
    address = f"http://{HOST}:{port}/?token={token}"
    click.echo(f"{address}\nVerdicts and notes go to {folder / REVIEW}. Stop with Ctrl-C.")
    if is_remote := "SSH_CONNECTION" in os.environ:
        tunnel = f"ssh -N -L {port}:{HOST}:{port} {platform.node()}"
        click.echo(f"To open it on your own computer, first run there: {tunnel}")
    if not no_browser and not is_remote:
        # Some browsers return only when they are closed.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server_of(make_app(results, token)).run([listener])
