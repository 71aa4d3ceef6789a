project = "viswords"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "viswords"
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True
