"""All the tables together."""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData

from selftuned.store import tables
from selftuned.store.tables.columns import metadata


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    return metadata
