"""A released address, whose content is now on Accuracy."""

from visdis.ui import frame

frame.forward("Accuracy", part="experiments")
