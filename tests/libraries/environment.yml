name: koine-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The engine's own release, since it loads these packages.
  - python=3.14
  - jinja2=3
  - pydantic=2
  - scikit-learn=1
  - sqlalchemy=2.0
  # For tests/jupyter/.
  - jupyter_kernel_test
  - nbclient
