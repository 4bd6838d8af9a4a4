"""A released address, whose content is now on Senses."""

from visdis.ui import frame

frame.forward("Senses")
