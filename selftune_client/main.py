"""The entry point. A hook takes a short cut, because importing the CLI's libraries takes longer than a hook may."""

import sys

HOOK_NAMES = ("prompt-log", "auto-activate", "skill-change-guard", "evolution-guard", "skill-eval", "session-stop")


def main() -> None:
    words = sys.argv[1:]
    if words[:1] == ["hook"] and "--help" not in words and not (sys.stdin and sys.stdin.isatty()):
        sys.exit(run_hook(words[1] if len(words) > 1 else ""))

    _start_quickly()
    from selftune_client.cli import run

    sys.exit(run(words))


def _start_quickly() -> None:
    import atexit
    import gc

    # httpx imports its own command line, with click, rich and pygments, if it can. It copes when it cannot.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)


def run_hook(name: str) -> int:
    from selftune_client import locations
    from selftune_client.relay import relay

    route = f"claude_code/{name}" if name in HOOK_NAMES else ""
    return relay(str(locations.socket_path(locations.state_folder())), route)


if __name__ == "__main__":
    main()
