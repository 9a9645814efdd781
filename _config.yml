title: When gradients are not averaged
author: The nonaffine contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", venv, src, tests, tools, docs, benchmarks, build]
execute:
  execute_notebooks: force
  raise_on_error: true
  timeout: 300
  stderr_output: error
parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]
latex:
  use_jupyterbook_latex: false # unused, and it would forbid running chapters in parallel
repository:
  branch: main
launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    companion: book/_ext
    derived: book/_ext
    downloads: book/_ext
    errata: book/_ext
    folds: book/_ext
    formal: book/_ext
    launch: book/_ext
    live: book/_ext
    places: book/_ext
    verdicts: book/_ext
  config:
    # A heading has one slug in links, in the built page and in JupyterLab.
    myst_heading_anchors: 3
    myst_heading_slug_func: docutils.nodes.make_id
    mathjax_path: mathjax/tex-chtml-full.js
    mathjax3_config:
      options: {enableMenu: false}
      # Without noundefined, bad TeX becomes an error that the browser tests can count.
      tex: {packages: {"[-]": [noundefined]}}
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_ipywidgets_js: {} # the default loads two scripts from the web
    copybutton_exclude: .linenos, .gp, .go # an example's prompts, and what it prints
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    autodoc_member_order: bysource
    add_module_names: false
    napoleon_use_param: false
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js, explore.js]
    html_search_scorer: book/_ext/scorer.js
    html_context: {default_mode: auto}
