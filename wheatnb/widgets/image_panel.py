"""The image list with its progress, and undo and redo, for the brush and the spikelet editor."""

from typing import Any

import ipywidgets as ui

from wheatnb.widgets.canvas import photo_layer
from wheatnb.widgets.image_list import ImageList
from wheatnb.widgets.panel import Panel, row


class ImagePanel(Panel):
    """A panel over an `ImageList`."""

    def __init__(self, images: ImageList[Any]) -> None:
        super().__init__(images.data)
        self._images, self._listing = images, False
        self._saved = set(images.saved())
        self.chooser = ui.Dropdown(layout={"width": "260px"}).add_class("wheatnb-images")
        self.chooser.observe(self._choose, "value")
        self._done = ui.IntProgress(max=len(self.data), layout={"width": "100px"})
        self._count = ui.Label()
        self.navigation = row(
            self.button("Previous", lambda: images.step(-1), "PageUp", "p"),
            self.chooser,
            self.button("Next", lambda: images.step(1), "PageDown", "n"),
            self._done,
            self._count,
            self.button("Undo", images.undo, "Ctrl+z"),
            self.button("Redo", images.redo, "Ctrl+Shift+z", "Ctrl+y"),
        )

    def _choose(self, change: Any) -> None:
        if not self._listing:
            self.act(lambda: self._images.open(change.new))

    def _show_image(self, rgb: Any) -> None:
        """Bring the photo, the list and the progress up to date."""
        image = self._images.image
        if self.canvas.photo.get("frame") != image:
            self.canvas.overlay = self.canvas.paint = self.canvas.detail = {}
            self.canvas.photo = photo_layer(rgb, image)
            self._saved = set(self._images.saved())
        elif self._images.file(image).exists():
            self._saved.add(image)
        options = tuple((f"✓ {name}" if name in self._saved else name, name) for name in self.data.images)
        self._listing = True
        with self.chooser.hold_sync():
            if options != self.chooser.options:
                self.chooser.options = options
            self.chooser.value = image
        self._listing = False
        self._done.value = len(self._saved)
        self._count.value = f"{len(self._saved)} of {len(self.data)} labelled"
