import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table


@click.group()
def cache() -> None:
    """Inspect or clear the on-disk cache.

    VISWORDS_CACHE_DIR sets its folder, and VISWORDS_CACHE_MB its size limit.

    \b
    Examples:
      viswords cache info
      viswords cache clear
    """


@cache.command()
@shared.json_option
def info(as_json: bool) -> None:
    """Show where the cache is and how much it holds."""
    from viswords.runtime.cache import Cache

    store = Cache.default()
    sizes = [status.st_size for _, status in store.entries()]
    if as_json:
        counts = {"n_entries": len(sizes), "bytes": sum(sizes), "limit_bytes": store.limit}
        print_json({"folder": str(store.folder), **counts})
    else:
        size = f"{sum(sizes) / 1e6:,.1f} MB of at most {store.limit / 1e6:,.0f} MB"
        print_table([("folder", store.folder), ("entries", f"{len(sizes):,}"), ("size", size)], 2)


@cache.command()
def clear() -> None:
    """Remove every entry."""
    from viswords.runtime.cache import Cache

    store = Cache.default()
    store.shrink_to(0)
    if any(store.entries()):
        raise click.ClickException(f"{store.folder}: some entries remain. Check its permissions.")
    print(f"Cleared {store.folder}.")
