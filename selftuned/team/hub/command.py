"""The command line of `selftuned hub`."""

import argparse
import contextlib
import json
import os
import sys
from typing import Any

from selftune_client.render import ago, harmless, show, table
from selftuned.base.bundled import bundled
from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.team.hub import members
from selftuned.team.hub.database import HubDatabase

DEFAULT_PORT = 7843
DATABASE_VARIABLE = "SELFTUNE_HUB_DATABASE"
_ACTIONS = """actions:
  serve        run the hub (the default)
  add NAME     add a member, and print their token once
  list         list the members
  revoke NAME  make a member's token useless
  unit         print a systemd unit for the hub

example: selftuned hub add alice --database trial.db"""


def run(words: list[str]) -> int:
    options = _parser().parse_intermixed_args(words)
    try:
        _act(options)
    except SelftuneError as error:
        plain = harmless(f"selftuned hub: {error.message} {error.suggestion}")
        print(json.dumps({"error": vars(error)}) if options.json else plain, file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selftuned hub",
        usage="%(prog)s [ACTION] [NAME] [options]",
        description="Host the hub that a team's members upload their counts to.",
        epilog=_ACTIONS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    actions = ("serve", "add", "list", "revoke", "unit")
    parser.add_argument("action", nargs="?", default="serve", choices=actions, help=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", help=argparse.SUPPRESS)
    where = f"a postgresql:// URL, or an SQLite file for a trial (default: ${DATABASE_VARIABLE})"
    parser.add_argument("--database", default=os.environ.get(DATABASE_VARIABLE), metavar="URL", help=where)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; off loopback it needs --cert")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="default: %(default)s")
    parser.add_argument("--cert", metavar="FILE", help="the TLS certificate chain, as PEM")
    parser.add_argument("--key", metavar="FILE", help="its private key")
    parser.add_argument("--erase", action="store_true", help="with revoke: also delete the member and their counts")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    return parser


def _act(options: argparse.Namespace) -> None:
    if (options.action in ("add", "revoke")) != bool(options.name):
        raise SelftuneError("MISSING_FLAG", "`add` and `revoke`, and no others, take a name.", "See --help.")
    if options.action == "unit":
        unit = {"unit": bundled("deploy/selftune-hub.service").read_text()}
        show(unit, options.json, lambda it: print(it["unit"], end=""))
    elif not options.database:
        remedy = f"Give --database or set {DATABASE_VARIABLE}: a postgresql:// URL, or a file such as trial.db."
        raise SelftuneError("MISSING_FLAG", "The hub needs a database.", remedy)
    elif options.action == "serve":
        from selftuned.team.hub.serving import serve

        serve(options.database, options.host, options.port, options.cert, options.key)
    else:
        show(_administer(options).model_dump(mode="json"), options.json, _DESCRIBE[options.action])


def _administer(options: argparse.Namespace) -> View:
    with contextlib.closing(HubDatabase(options.database)) as database, database.transaction() as connection:
        if options.action == "add":
            return members.add(connection, options.name)
        if options.action == "revoke":
            return members.revoke(connection, options.name, options.erase)
        return members.list_members(connection)


def _describe_added(added: dict[str, Any]) -> None:
    print(f"Added {added['member']}. Send them this token privately; it is not shown again:\n\n  {added['token']}\n")
    print("They paste it into `selftune alpha join URL` on each of their machines, and into the hub's page.")


def _describe_revoked(revoked: dict[str, Any]) -> None:
    counts = "are deleted" if revoked["erased"] else "stay until they age out; --erase deletes them now"
    print(f"The token of {revoked['member']} no longer works. Their counts {counts}.")


def _describe_members(listed: dict[str, Any]) -> None:
    rows = [
        [it["name"], "revoked" if it["revoked"] else "active", it["machines"], ago(at) if at else "never"]
        for it in listed["members"]
        for at in [it["uploaded_at"]]
    ]
    if rows:
        table(["Member", "Token", "Machines", "Last upload"], rows)
    else:
        print("There are no members yet. Add one with `selftuned hub add NAME`.")


_DESCRIBE = {"add": _describe_added, "revoke": _describe_revoked, "list": _describe_members}
