name: gancond
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pytorch-cpu>=2.11,<=2.14.1  # pytorch-gpu for CUDA
  - ipykernel>=6.29
  - matplotlib-base>=3.9
  - numpy>=2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.4
  - pydantic>=2.8
  - safetensors>=0.4.5
  - scikit-image>=0.24
  - scipy>=1.14
  - tifffile>=2024.8
  - pip
  - pip:
      - --editable .
