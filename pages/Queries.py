"""A released address, whose content is now on Tune."""

from visdis.ui import frame

frame.forward("Tune", part="queries")
