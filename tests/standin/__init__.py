"""The one stand-in model server. It proves the machinery, not any real model's judgement."""

from tests.standin.actions import Edit, Load, Read, Say, Shell, Tool, Write
from tests.standin.server import ModelServer

__all__ = ["Edit", "Load", "ModelServer", "Read", "Say", "Shell", "Tool", "Write"]
