"""The arguments that the commands of `db` share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
folder_argument = click.argument("folder", type=PATH, metavar="DIR")
key_option = click.option("--key", type=PATH, required=True, metavar="KEY", help="The owner's key.")
columns_argument = click.argument("columns", nargs=-1, required=True, metavar="TABLE.COLUMN...")
