name: gancond
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pytorch-cpu>=2.11,<=2.14.1  # pytorch-gpu for CUDA
  - imagecodecs>=2024.6
  - ipykernel>=6.29
  - loky>=3.4
  - matplotlib-base>=3.9
  - mlxtend>=0.23
  - numpy>=2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.4
  - pycocotools>=2.0.8
  - pydantic>=2.8
  - pyyaml>=6
  - safetensors>=0.4.5
  - scikit-image>=0.24
  - scikit-learn>=1.5
  - scipy>=1.14
  - tifffile>=2024.8
  - timm>=1.0
  - torchvision>=0.26,<=0.29.1
  - pip
  - pip:
      - --editable .
