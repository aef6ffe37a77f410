"""Where estimates go, and in which format: the same for `qe score` and `qe predict`."""

import sys
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qe.data.estimates import Estimate
from qe.data.segments import OUTPUTS, Segment
from qe.data.storage import check_output
from qe.data.writers import ROW_FORMATS, format_of, open_output, write_rows, write_wmt
from qe.errors import InputError

WMT_FORMATS = {f"wmt-{output.replace('_', '-')}": output for output in OUTPUTS}
FORMATS = ("table", *ROW_FORMATS, "html", *WMT_FORMATS)


@dataclass(frozen=True)
class Destination:
    """The options `--output`, `--format` and `--method`."""

    path: Path | None = None
    format: str | None = None
    method: str = "qe"

    def check(self, segments: Iterable[Segment], inputs: Iterable[Path]) -> int:
        """Read every row, so that any mistake is found before the work starts; return the count."""
        if self.path:
            check_output(self.path, inputs)
        needs_pair = self._format() in WMT_FORMATS
        count = 0
        for segment in segments:
            if needs_pair and not segment.pair:
                raise InputError(
                    f"{segment.origin}: WMT's format needs the language pair. Give it with --pair."
                )
            count += 1
        return count

    def write(self, estimates: Iterable[Estimate], outputs: Sequence[str]) -> None:
        """Write the estimates of a model that predicts `outputs`."""
        format = self._format()
        if format in WMT_FORMATS and WMT_FORMATS[format] not in outputs:
            raise InputError(
                f"--format {format}: this model predicts only {', '.join(outputs)}. Choose another."
            )
        with open_output(self.path) as stream:
            if format == "table":
                from qe.data.display import show_estimates  # Only a terminal pays for rich.

                show_estimates(estimates, stream)
            elif format == "html":
                from qe.evaluation.page import write_page  # Likewise for numpy and jinja2.
                from qe.evaluation.summary import Summary

                summary = Summary()
                deque(summary.watch(estimates), maxlen=0)
                write_page(summary, stream)
            elif format in WMT_FORMATS:
                write_wmt(estimates, stream, WMT_FORMATS[format], "_".join(self.method.split()))
            else:
                rows = (e.to_json() if format == "jsonl" else e.to_cells() for e in estimates)
                write_rows(rows, stream, format)

    def _format(self) -> str:
        if self.format:
            return self.format
        if self.path:
            return format_of(self.path, (*ROW_FORMATS, "html"))
        return "table" if sys.stdout.isatty() else "jsonl"
