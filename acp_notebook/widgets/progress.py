"""The progress bar of `map`."""

import ipywidgets


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = self._failed = 0
        self._bar = ipywidgets.IntProgress(max=total)
        self._label = ipywidgets.Label(f"0 of {total:,}")
        self.widget = ipywidgets.HBox([self._bar, self._label])

    def advance(self, failed: bool) -> None:
        self._done += 1
        self._failed += failed
        self._bar.value = self._done
        self._bar.bar_style = "warning" if self._failed else "success" if self._done == self._total else ""
        self._label.value = f"{self._done:,} of {self._total:,}" + f", {self._failed:,} failed" * bool(self._failed)

    def close(self) -> None:
        """Close the bar and every widget that it is made of."""
        for widget in (self.widget, self._bar, self._label):
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                part.close()
