"""`qe cache`: how much disk the caches take, and clearing them."""

import argparse

from tqdm import tqdm

from qe.data.storage import cache_folder, clear_cache

CACHES = {
    "trunk": "frozen layers' states",
    "features": "finished blocks of features",
    "corpora": "encoded parallel text",
    "mlqe-pe": "downloaded data",
    "jieba": "the Chinese dictionary",
}


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe cache",
        description="Show the size of each cache. QE_CACHE_DIR moves them. Pre-trained models are "
        "in Hugging Face's own cache, which `hf cache` manages.",
    )
    parser.add_argument(
        "--clear", nargs="?", const="all", choices=["all", *CACHES], help="empty one, or all"
    )
    options = parser.parse_args(arguments)
    print(cache_folder(""))
    for name, holds in CACHES.items():
        if options.clear in ("all", name):
            clear_cache(name)
        size = sum(path.stat().st_size for path in cache_folder(name).rglob("*") if path.is_file())
        print(f"{name:9}{tqdm.format_sizeof(size, 'B'):>8}  {holds}")
