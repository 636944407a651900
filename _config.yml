title: Conditioning GANs with auxiliary tasks
author: The gancond contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", ".*/**", "_build", "runs", "notebooks/runs", "notebooks/*.py", "notebooks/assignments"]
bibtex_bibfiles: [book/refs.bib]

execute:
  execute_notebooks: "off"  # The committed notebooks hold their outputs; `make results` makes them again.

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  recursive_update: true
  local_extensions:
    captions: book
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx-mathjax-offline
  config:
    autodoc_member_order: bysource
    autodoc_inherit_docstrings: false
    autodoc_typehints: none  # NumPy's and pydantic's aliases expand to many lines.
    bibtex_reference_style: author_year
    html_static_path: [book/static]
    html_css_files: [book.css]
    myst_heading_anchors: 3
    html_theme_options:
      navbar_persistent: []
