"""A released address, whose content is now on Library."""

from visdis.ui import frame

frame.forward("Library", part="cache")
