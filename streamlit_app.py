"""Home: a keyword goes in, and its visual senses come out."""

from visdis.ui import home
from visdis.ui.shared import frame

with frame.page("visdis", "One word, many senses. visdis finds them in the search results, and sorts the pictures."):
    home.show()
