"""A progress bar that follows Snakemake's text."""

import io
import re
import sys
from typing import TextIO

from tqdm import tqdm


class Progress(io.StringIO):
    """Stands in for the terminal, and passes all text on to `log`."""

    def __init__(self, log: TextIO) -> None:
        super().__init__()
        self._log, self._terminal = log, sys.stderr
        self._bar: tqdm | None = None
        self.failed_logs: dict[str, None] = {}

    def write(self, text: str) -> int:
        if self._bar is None and (total := re.search(r"^total +(\d+)$", text, re.MULTILINE)):
            self._bar = tqdm(
                total=int(total[1]), unit="job", file=self._terminal, smoothing=0.05, disable=None
            )
        if self._bar is not None and (done := re.search(r"^(\d+) of \d+ steps", text, re.M)):
            self._bar.update(int(done[1]) - self._bar.n)
        self.failed_logs.update(dict.fromkeys(re.findall(r"log: (.+) \(check log file", text)))
        return self._log.write(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        super().close()
