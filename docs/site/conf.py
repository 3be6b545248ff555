"""Sphinx's settings. `build.py` lays out the sources and runs it."""

from pathlib import Path

project = html_title = "aerogaze"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
extensions += ["book_extension", "book_glossary"]
nb_execution_mode = "off"
nb_code_prompt_show, nb_code_prompt_hide = "Show code", "Hide code"
myst_enable_extensions = ["dollarmath", "html_image"]
myst_fence_as_directive = ["math"]
myst_dmath_allow_space = False
myst_heading_anchors = 6
myst_all_links_external = True  # book_extension resolves them
myst_update_mathjax = False
smartquotes = False  # they would turn the -- of an option into a dash

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
# scikit-learn adds these methods to every estimator, with links into its own manual.
autodoc_default_options = {
    "exclude-members": "set_fit_request, set_predict_request, set_predict_proba_request, "
    "set_score_request"
}
napoleon_use_ivar = True  # an attribute may also be a property, which must be listed once
napoleon_use_rtype = False
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme = "furo"
pygments_style = "a11y-high-contrast-light"
pygments_dark_style = "a11y-high-contrast-dark"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["enlarge.js"]
html_favicon = "static/eye.svg"
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_show_search_summary = False  # it fetches pages, which a browser forbids from disk
html_theme_options = {
    "light_css_variables": {
        f"color-brand-{role}": "#0072B2" for role in ("primary", "content", "visited")
    },
    "dark_css_variables": {
        f"color-brand-{role}": "#56B4E9" for role in ("primary", "content", "visited")
    },
}
