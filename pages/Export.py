"""A released address, whose content is now on Use."""

from visdis.ui import frame

frame.forward("Use", part="export")
